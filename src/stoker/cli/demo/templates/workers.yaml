heat_template_version: 2021-04-16
description: A group of plain servers.

parameters:
  size: {type: number}

resources:
  workers:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 0
      max_size: 20
      desired_capacity: {get_param: size}
      resource:
        type: OS::Nova::Server
        properties: {image: cirros, flavor: m1.nano, networks: [{network: private}]}

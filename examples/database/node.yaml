heat_template_version: 2021-04-16
description: One node of the cluster.

parameters:
  image: {type: string}
  flavor: {type: string}
  network: {type: string}
  password: {type: string, hidden: true}

resources:
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks: [{port: {get_resource: port}}]
      user_data_format: SOFTWARE_CONFIG
  script:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      inputs: [{name: password}]
      config: {get_file: membership.sh}
  join:
    type: OS::Heat::SoftwareDeployment
    properties:
      config: {get_resource: script}
      server: {get_resource: server}
      actions: [CREATE]
      input_values: {password: {get_param: password}}
  drain:
    type: OS::Heat::SoftwareDeployment
    properties:
      config: {get_resource: script}
      server: {get_resource: server}
      actions: [DELETE]
      input_values: {password: {get_param: password}}

outputs:
  address:
    value: {get_attr: [port, fixed_ips, 0, ip_address]}

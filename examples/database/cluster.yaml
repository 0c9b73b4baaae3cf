heat_template_version: 2021-04-16
description: A database cluster that alarms resize. Each node joins when it is made, and drains before it goes.

parameters:
  size:
    type: number
    default: 2
  image:
    type: string
    default: cirros
    description: On a real cloud, an image with Heat's agents.
  flavor:
    type: string
    default: m1.nano
  network:
    type: string
    default: private

resources:
  password:
    type: OS::Heat::RandomString
  nodes:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 20
      desired_capacity: {get_param: size}
      rolling_updates: {min_in_service: 1, max_batch_size: 1}
      resource:
        type: node.yaml
        properties:
          image: {get_param: image}
          flavor: {get_param: flavor}
          network: {get_param: network}
          password: {get_attr: [password, value]}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: nodes}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
  shrink:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: nodes}
      adjustment_type: change_in_capacity
      scaling_adjustment: -1

outputs:
  addresses:
    value: {get_attr: [nodes, outputs_list, address]}
  grow_url:
    description: A POST to it adds a node. Give it to an alarm.
    value: {get_attr: [grow, alarm_url]}
  shrink_url:
    description: A POST to it drains and removes the oldest node.
    value: {get_attr: [shrink, alarm_url]}

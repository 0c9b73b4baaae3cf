heat_template_version: 2021-04-16
description: A little of everything that is stored, in café French too.

parameters:
  password: {type: string, hidden: true}
  label: {type: string, default: first}

resources:
  secret: {type: OS::Heat::RandomString}
  disk: {type: OS::Cinder::Volume, properties: {size: 1, name: {get_param: label}}}
  group:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 5
      resource: {type: member.yaml, properties: {password: {get_param: password}}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: group}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1

outputs:
  secret: {value: {get_attr: [secret, value]}}
  grow: {value: {get_attr: [grow, alarm_url]}}

heat_template_version: 2021-04-16
description: Web servers behind a load balancer, each with its own volume, scaled by two alarms.

parameters:
  image: {type: string, default: cirros, constraints: [{custom_constraint: glance.image}]}
  flavor: {type: string, default: m1.nano, constraints: [{custom_constraint: nova.flavor}]}
  external_network: {type: string, default: public}
  cidr: {type: string, default: 10.80.0.0/24}
  min_size: {type: number, default: 2}
  max_size: {type: number, default: 5}
  volume_size: {type: number, default: 1, description: In GiB.}
  metric: {type: string, default: cpu, description: What the alarms watch on the servers.}
  aggregation: {type: string, default: "rate:mean"}
  granularity: {type: number, default: 300, description: Seconds; it must suit the archive policy.}
  high: {type: number, default: 240000000000, description: 80% of a CPU in ns for each 300 s.}
  low: {type: number, default: 60000000000, description: 20% of a CPU in ns for each 300 s.}
  cooldown: {type: number, default: 300, description: Seconds between one resize and the next.}

resources:
  network: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: {get_param: cidr}}
  router:
    type: OS::Neutron::Router
    properties: {external_gateway_info: {network: {get_param: external_network}}}
  uplink:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: tcp, port_range_min: 80, port_range_max: 80, remote_ip_prefix: {get_param: cidr}}

  balancer:
    type: OS::Octavia::LoadBalancer
    properties: {vip_subnet: {get_resource: subnet}}
  listener:
    type: OS::Octavia::Listener
    properties: {loadbalancer: {get_resource: balancer}, protocol: HTTP, protocol_port: 80}
  pool:
    type: OS::Octavia::Pool
    properties: {listener: {get_resource: listener}, protocol: HTTP, lb_algorithm: ROUND_ROBIN}
  monitor:
    type: OS::Octavia::HealthMonitor
    properties: {pool: {get_resource: pool}, type: TCP, delay: 5, timeout: 3, max_retries: 2}
  address:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: {get_param: external_network}
      port_id: {get_attr: [balancer, vip_port_id]}

  servers:
    type: OS::Heat::AutoScalingGroup
    depends_on: uplink
    properties:
      min_size: {get_param: min_size}
      max_size: {get_param: max_size}
      cooldown: {get_param: cooldown}
      resource:
        type: member.yaml
        properties:
          image: {get_param: image}
          flavor: {get_param: flavor}
          volume_size: {get_param: volume_size}
          subnet: {get_resource: subnet}
          firewall: {get_resource: firewall}
          pool: {get_resource: pool}
          server_group: {get_param: OS::stack_id}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: servers}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
  shrink:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: servers}
      adjustment_type: change_in_capacity
      scaling_adjustment: -1

  busy:
    type: OS::Aodh::GnocchiAggregationByResourcesAlarm
    properties:
      <<: &watch
        metric: {get_param: metric}
        aggregation_method: {get_param: aggregation}
        granularity: {get_param: granularity}
        resource_type: instance
        query:
          str_replace:
            template: '{"=": {"server_group": "STACK"}}'
            params: {STACK: {get_param: OS::stack_id}}
      comparison_operator: gt
      threshold: {get_param: high}
      alarm_actions: [{get_attr: [grow, alarm_url]}]
  idle:
    type: OS::Aodh::GnocchiAggregationByResourcesAlarm
    properties:
      <<: *watch
      comparison_operator: lt
      threshold: {get_param: low}
      alarm_actions: [{get_attr: [shrink, alarm_url]}]

outputs:
  url:
    value: {list_join: ["", ["http://", {get_attr: [address, floating_ip_address]}, /]]}
  size:
    value: {get_attr: [servers, current_size]}
  members:
    value: {get_attr: [servers, outputs_list, address]}

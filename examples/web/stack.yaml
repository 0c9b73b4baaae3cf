heat_template_version: 2021-04-16
description: Two web servers on a network of their own, with a public address for the first.

parameters:
  image:
    type: string
    default: cirros
    constraints: [{custom_constraint: glance.image}]
  flavor:
    type: string
    default: m1.nano
    constraints: [{custom_constraint: nova.flavor}]
  public_network:
    type: string
    default: public
    constraints: [{custom_constraint: neutron.network}]
  greeting:
    type: string
    default: Hello
    description: What the servers say. It is in their boot script, so a change replaces them.
    constraints: [{allowed_pattern: "[A-Za-z ]+"}]

resources:
  network:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 192.168.10.0/24
  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info: {network: {get_param: public_network}}
  uplink:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_resource: router}
      subnet: {get_resource: subnet}
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: tcp, port_range_min: 80, port_range_max: 80}

  port1:
    type: OS::Neutron::Port
    properties: &port
      network: {get_resource: network}
      security_groups: [{get_resource: firewall}]
  port2:
    type: OS::Neutron::Port
    properties: *port
  web1:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks: [{port: {get_resource: port1}}]
      user_data_format: RAW
      user_data: &boot
        str_replace:
          template: {get_file: boot.sh}
          params: {$greeting: {get_param: greeting}}
  web2:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks: [{port: {get_resource: port2}}]
      user_data_format: RAW
      user_data: *boot
  address:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: {get_param: public_network}
      port_id: {get_resource: port1}

outputs:
  url:
    description: Where the first server answers.
    value:
      make_url:
        scheme: http
        host: {get_attr: [address, floating_ip_address]}
  private_addresses:
    value:
      - {get_attr: [port1, fixed_ips, 0, ip_address]}
      - {get_attr: [port2, fixed_ips, 0, ip_address]}

heat_template_version: 2021-04-16
description: One web server, with its volume and its place in the pool.

parameters:
  image: {type: string}
  flavor: {type: string}
  volume_size: {type: number}
  subnet: {type: string}
  firewall: {type: string}
  pool: {type: string}
  server_group: {type: string, description: Lets the alarms find this server's metrics.}

resources:
  volume:
    type: OS::Cinder::Volume
    properties: {size: {get_param: volume_size}}
  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks: [{subnet: {get_param: subnet}}]
      security_groups: [{get_param: firewall}]
      metadata: {metering.server_group: {get_param: server_group}}
      user_data_format: RAW
      user_data: |
        #!/bin/sh
        while true; do printf 'HTTP/1.0 200 OK\r\n\r\n%s\n' "$(hostname)" | nc -l -p 80; done &
  attachment:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: server}, volume_id: {get_resource: volume}}
  entry:
    type: OS::Octavia::PoolMember
    depends_on: attachment  # so it is the last to come, and the first to go
    properties:
      pool: {get_param: pool}
      subnet: {get_param: subnet}
      address: {get_attr: [server, first_address]}
      protocol_port: 80

outputs:
  address:
    value: {get_attr: [server, first_address]}

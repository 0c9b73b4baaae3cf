heat_template_version: 2021-04-16

parameters:
  password: {type: string, hidden: true}

resources:
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.nano
      networks: [{network: private}]
      user_data_format: SOFTWARE_CONFIG
  config:
    type: OS::Heat::SoftwareConfig
    properties: {group: script, config: "true", inputs: [{name: password}]}
  deployment:
    type: OS::Heat::SoftwareDeployment
    properties:
      server: {get_resource: server}
      config: {get_resource: config}
      input_values: {password: {get_param: password}}

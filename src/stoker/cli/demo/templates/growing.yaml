heat_template_version: 2021-04-16
description: One server, to which updates add a deployment, and then a wait for a second server.

parameters:
  deploy: {type: boolean, default: false}
  wait: {type: boolean, default: false}

conditions:
  deploying: {get_param: deploy}
  waiting: {get_param: wait}

resources:
  first:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.nano
      networks: [{network: private}]
      user_data_format: SOFTWARE_CONFIG

  script:
    type: OS::Heat::SoftwareConfig
    condition: deploying
    properties: {group: script, config: "#!/bin/sh\necho installed\n"}
  install:
    type: OS::Heat::SoftwareDeployment
    condition: deploying
    properties:
      config: {get_resource: script}
      server: {get_resource: first}

  handle:
    type: OS::Heat::WaitConditionHandle
    condition: waiting
  second:
    type: OS::Nova::Server
    condition: waiting
    properties:
      image: cirros
      flavor: m1.nano
      networks: [{network: private}]
      user_data_format: RAW
      user_data:
        list_join: ["\n", ["#!/bin/sh", {get_attr: [handle, curl_cli]}]]
  booted:
    type: OS::Heat::WaitCondition
    condition: waiting
    properties: {handle: {get_resource: handle}, timeout: 60}

outputs:
  exit_status:
    condition: deploying
    value: {get_attr: [install, deploy_status_code]}

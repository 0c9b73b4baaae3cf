heat_template_version: 2018-08-31
description: HAProxy on one instance, which polls for changes to its configuration.

parameters:
  Config: {type: string}
  SecurityGroups: {type: comma_delimited_list}
  KeyName: {type: string, default: ""}
  LbFlavor: {type: string, default: m1.small}
  LbImageId: {type: string, default: Fedora-Cloud-Base-20141203-21.x86_64}
  LbSubnetId: {type: string, default: ""}
  LBTimeout: {type: number, default: 600}

resources:
  policy:
    type: OS::Heat::AccessPolicy
    properties:
      AllowedResources: [LB_instance]
  user:
    type: AWS::IAM::User
    properties:
      Policies: [policy]
  key:
    type: AWS::IAM::AccessKey
    properties:
      UserName: {get_resource: user}
  handle:
    type: AWS::CloudFormation::WaitConditionHandle

  LB_instance:
    type: AWS::EC2::Instance
    metadata:
      AWS::CloudFormation::Init:
        config:
          packages:
            yum: {haproxy: [], cronie: []}
          files:
            /etc/haproxy/haproxy.cfg:
              mode: "000644"
              content: {get_param: Config}
            /etc/cfn/cfn-credentials:
              mode: "000400"
              content:
                str_replace:
                  template: |
                    AWSAccessKeyId=%key%
                    AWSSecretKey=%secret%
                  params:
                    "%key%": {get_resource: key}
                    "%secret%": {get_attr: [key, SecretAccessKey]}
            /etc/cfn/cfn-hup.conf:
              mode: "000400"
              content:
                str_replace:
                  template: |
                    [main]
                    stack=%stack%
                    credential-file=/etc/cfn/cfn-credentials
                  params: &stack
                    "%stack%": {get_param: OS::stack_name}
            /etc/cfn/hooks.conf:
              mode: "000400"
              content: |
                [haproxy]
                triggers=post.update
                path=Resources.LB_instance.Metadata
                action=/usr/local/sbin/refresh-haproxy
                runas=root
            /usr/local/sbin/refresh-haproxy:
              mode: "000700"
              content:
                str_replace:
                  template: |
                    #!/bin/sh
                    /opt/aws/bin/cfn-init -s %stack% -r LB_instance &&
                        systemctl reload-or-restart haproxy
                  params: *stack
            /etc/cron.d/cfn-hup:
              mode: "000644"
              content: |
                * * * * * root /opt/aws/bin/cfn-hup -f
    properties:
      ImageId: {get_param: LbImageId}
      InstanceType: {get_param: LbFlavor}
      KeyName: {get_param: KeyName}
      SubnetId: {get_param: LbSubnetId}
      SecurityGroups: {get_param: SecurityGroups}
      UserData:
        str_replace:
          template: |
            #!/bin/sh
            setsebool -P haproxy_connect_any 1
            /opt/aws/bin/cfn-init -s %stack% -r LB_instance &&
                systemctl enable haproxy crond && systemctl restart haproxy crond
            /opt/aws/bin/cfn-signal -e $? -r 'Starting HAProxy' '%handle%'
          params:
            <<: *stack
            "%handle%": {get_resource: handle}

  started:
    type: AWS::CloudFormation::WaitCondition
    depends_on: LB_instance
    properties:
      Handle: {get_resource: handle}
      Timeout: {get_param: LBTimeout}

outputs:
  PublicIp:
    value: {get_attr: [LB_instance, PublicIp]}

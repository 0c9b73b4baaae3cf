heat_template_version: 2018-08-31
description: >
  AWS::RDS::DBInstance: MariaDB on one instance, whose image needs the cfn tools, and yum or dnf.
  Set DBImageId and DBSubnetId here, or in an environment's parameter_defaults.

parameters:
  Engine:
    type: string
    constraints:
      - allowed_values: [MySQL]
  DBInstanceClass: {type: string, description: 'A flavor, after "db.".'}
  AllocatedStorage: {type: string, description: "It has no effect: the flavor gives the disk."}
  DBName:
    type: string
    constraints: &identifier
      - allowed_pattern: "[A-Za-z0-9_]+"
  MasterUsername: {type: string, constraints: *identifier}
  MasterUserPassword: {type: string, hidden: true}
  Port: {type: string, default: "3306", constraints: [allowed_pattern: "[0-9]+"]}
  DBSecurityGroups:
    type: comma_delimited_list
    default: ""
    description: Further security groups for the instance.
  KeyName: {type: string, default: ""}
  DBImageId: {type: string, default: F19-x86_64-cfntools}
  DBSubnetId: {type: string, default: ""}

resources:
  access:
    type: AWS::EC2::SecurityGroup
    properties:
      GroupDescription: Ping, SSH and the database
      SecurityGroupIngress:
        - {IpProtocol: icmp}
        - {IpProtocol: tcp, FromPort: 22, ToPort: 22}
        - {IpProtocol: tcp, FromPort: {get_param: Port}, ToPort: {get_param: Port}}
  handle:
    type: AWS::CloudFormation::WaitConditionHandle

  DatabaseInstance:
    type: AWS::EC2::Instance
    metadata:
      AWS::CloudFormation::Init:
        config:
          packages:
            yum: {mariadb-server: []}
          files:
            /etc/my.cnf.d/port.cnf:
              mode: "000644"
              content:
                list_join: ["", ["[mysqld]\nport=", get_param: Port, "\n"]]
            # In a file of its own, so that no character of it means anything to the shell.
            /var/lib/database-password:
              mode: "000400"
              content: {get_param: MasterUserPassword}
    properties:
      ImageId: {get_param: DBImageId}
      InstanceType:
        str_replace: {template: {get_param: DBInstanceClass}, params: {"db.": ""}}
      KeyName: {get_param: KeyName}
      SubnetId: {get_param: DBSubnetId}
      SecurityGroups: {get_param: DBSecurityGroups}
      SecurityGroupIds: [get_resource: access]
      UserData:
        str_replace:
          template: |
            #!/bin/sh
            set_up() {
                /opt/aws/bin/cfn-init -s %stack% -r DatabaseInstance || return
                systemctl enable mariadb && systemctl start mariadb || return
                password=$(sed "s/[\\\\']/\\\\&/g" /var/lib/database-password)
                mysql <<SQL
            CREATE DATABASE \`%name%\`;
            GRANT ALL ON \`%name%\`.* TO '%user%'@'%' IDENTIFIED BY '$password';
            SQL
            }
            set_up
            /opt/aws/bin/cfn-signal -e $? -r 'Setting up the database' '%handle%'
          params:
            "%stack%": {get_param: OS::stack_name}
            "%name%": {get_param: DBName}
            "%user%": {get_param: MasterUsername}
            "%handle%": {get_resource: handle}

  started:
    type: AWS::CloudFormation::WaitCondition
    depends_on: DatabaseInstance
    properties:
      Handle: {get_resource: handle}
      Timeout: 600

outputs:
  Endpoint.Address:
    value: {get_attr: [DatabaseInstance, PublicIp]}
  Endpoint.Port:
    value: {get_param: Port}

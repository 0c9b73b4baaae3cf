heat_template_version: 2021-04-16
description: The volume of store.yaml, under another name.

resources:
  orders:
    type: OS::Cinder::Volume
    properties: {size: 1}

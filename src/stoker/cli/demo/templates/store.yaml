heat_template_version: 2021-04-16
description: One volume.

resources:
  data:
    type: OS::Cinder::Volume
    properties: {size: 1}

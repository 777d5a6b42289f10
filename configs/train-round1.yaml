# The first round of the shipped model, from ImageNet weights. train-round2.yaml goes on from it.
data: data
out: runs/round1
notice: >-
  Trained on Market-1501, CUHK03 and PETA, which allow research use only.
  Commercial users train a model on their own data, or bring one.

architecture:
  backbone: resnet18.a1_in1k
  last_stage: 3          # without layer4, which holds three quarters of the weights
  widen_to: 640
  input_hw: [160, 80]

validation:              # cameras that no stage trains on
  - {name: 3DPeS, layout: peta, folders: [PETA/3DPeS]}

stage1:
  steps: 6000
  small_share: 1
  decay_share: 0.46      # the second round finishes the decay
  optimiser: muon
  learning_rate: 0.002
  freeze: [conv1, bn1, layer1]
  freeze_after: 0.43
  sets:
    - {name: Market-1501, layout: market, folders: [Market-1501-v15.09.15/bounding_box_train], people_per_batch: 11}
    - {name: CUHK03, layout: market, folders: [cuhk03-np/detected/bounding_box_train], people_per_batch: 7}
    - {name: PETA i-LID and SARC3D, layout: peta, folders: [PETA/i-LID, PETA/SARC3D], people_per_batch: 3, crops_per_person: 2}
    - {name: PETA CUHK and MIT, layout: peta, folders: [PETA/CUHK, PETA/MIT], people_per_batch: 14, crops_per_person: 1}

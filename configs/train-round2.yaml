# The second round of the shipped model. train-round3.yaml goes on from it.
data: data
out: runs/round2
start: runs/round1/stage1.safetensors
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
  steps: 4400
  small_share: 0.45
  warmup_steps: 50
  checkpoint_steps: 400
  optimiser: muon
  learning_rate: 0.0015
  freeze: [conv1, bn1, layer1]
  mix_styles: [act1, layer1]
  colour: 1.3
  sets:
    - &market {name: Market-1501, layout: market, folders: [Market-1501-v15.09.15/bounding_box_train], people_per_batch: 11}
    - &cuhk03 {name: CUHK03, layout: market, folders: [cuhk03-np/detected/bounding_box_train], people_per_batch: 7}
    - &paired {name: PETA i-LID and SARC3D, layout: peta, folders: [PETA/i-LID, PETA/SARC3D], people_per_batch: 3, crops_per_person: 2}
    # Each of these pictures stands alone, so it is a person of its own, seen through two augmentations.
    - &single {name: PETA CUHK and MIT, layout: peta, folders: [PETA/CUHK, PETA/MIT], people_per_batch: 12, crops_per_person: 2}

stage2:
  steps: 1000
  sets: [*market, *cuhk03]

stage3:
  steps: 400
  attributes_only: true
  learning_rate: 0.0005
  warmup_steps: 20
  checkpoint_steps: 200
  sets:
    - {<<: *market, people_per_batch: 10, crops_per_person: 1}
    - {<<: *cuhk03, people_per_batch: 6, crops_per_person: 1}
    - {<<: *paired, people_per_batch: 4}
    - {<<: *single, people_per_batch: 56, crops_per_person: 1}

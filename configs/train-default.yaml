# The end of the shipped model's training. Run train-round1.yaml to train-round5.yaml first.
data: data
out: runs/default
start: runs/round5/model.safetensors
notice: >-
  Trained on Market-1501, CUHK03 and PETA, which allow research use only.
  Commercial users train a model on their own data, or bring one.

architecture:
  backbone: resnet18.a1_in1k
  last_stage: 3          # without layer4, which holds three quarters of the weights
  extra_blocks: 2
  extra_width: 192
  widen_to: 640
  colour_size: 48
  input_hw: [160, 80]

validation:              # cameras that no stage trains on
  - {name: 3DPeS, layout: peta, folders: [PETA/3DPeS]}

vetting:                 # they only raise the thresholds from which attributes are shown
  - {name: Other cameras, layout: peta, folders: [PETA/PRID, PETA/GRID, PETA/CAVIAR4REID]}

refit:
  ancestor: runs/round3/model.safetensors
  ancestor_share: 0.35
  colour_weight: 0.3
  waist_up: 0.1
  sets:
    - &market {name: Market-1501, layout: market, folders: [Market-1501-v15.09.15/bounding_box_train], teacher_crops: 1}
    - &cuhk03
      name: CUHK03
      layout: market
      folders: [cuhk03-np/detected/bounding_box_train, cuhk03-np/detected/bounding_box_test, cuhk03-np/detected/query]
      shared_ids: true
      teacher_crops: 1
    - &paired {name: PETA i-LID and SARC3D, layout: peta, folders: [PETA/i-LID, PETA/SARC3D], teacher_crops: 2}

stage2:
  steps: 100
  learning_rate: 0.00005
  sets:
    - {<<: *market, people_range: [0, 0.12]}
    - {<<: *cuhk03, people_range: [0, 0.12]}

stage3:
  steps: 400
  attributes_only: true
  learning_rate: 0.0005
  warmup_steps: 20
  checkpoint_steps: 400
  balance: 0.5
  dropout: 0.3
  colour: 0.7
  waist_up: 0.1
  sets:
    - {<<: *market, people_per_batch: 14, crops_per_person: 1}
    - {<<: *cuhk03, people_per_batch: 12, crops_per_person: 1}
    - {<<: *paired, people_per_batch: 6, crops_per_person: 1}
    - {name: PETA CUHK, layout: peta, folders: [PETA/CUHK], trim: 0.13, people_per_batch: 24, crops_per_person: 1, teacher_crops: 1, teacher_people: 0.2}
    - {name: PETA MIT, layout: peta, folders: [PETA/MIT], trim: 0.17, people_per_batch: 16, crops_per_person: 1, teacher_crops: 1}

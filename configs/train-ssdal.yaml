# SSDAL as published (Su et al., ECCV 2016): AlexNet, 105 attributes and nothing else.
# Measure it as the paper does, on binary vectors:
#   streamreid eval DIR --model runs/ssdal/model.safetensors --descriptor binary --xqda --lomo
# To use it in a run, set `descriptor: attributes`: its embedding is not trained.
data: data
out: runs/ssdal
notice: Trained on PETA, CUHK03 and Market-1501, which allow research use only.

architecture:
  backbone: torchvision:alexnet
  input_hw: [227, 227]
  stripes: 1
  hidden_size: 4096

validation:
  - {name: 3DPeS, layout: peta, folders: [PETA/3DPeS]}

stage1:                  # T: pictures with attribute labels
  steps: 4000
  learning_rate: 0.0001
  identity_weight: 0
  triplet_weight: 0
  colour: 0.5
  sets:
    - &labelled {name: PETA, layout: peta, folders: [PETA/CUHK, PETA/MIT, PETA/i-LID, PETA/SARC3D], people_per_batch: 64, crops_per_person: 1}

stage2:                  # U: person ids only. The paper's U is `layout: motchallenge` sequences.
  p: 10
  theta: 1
  gamma: 0.01
  steps: 1000
  learning_rate: 0.00001
  sets:
    - &cuhk03 {name: CUHK03, layout: market, folders: [cuhk03-np/detected/bounding_box_train]}
    - &market {name: Market-1501, layout: market, folders: [Market-1501-v15.09.15/bounding_box_train], labelled: false}

stage3:                  # T, and U as the stage 2 model labels it
  steps: 2000
  learning_rate: 0.00005
  identity_weight: 0
  triplet_weight: 0
  colour: 0.5
  sets:
    - {<<: *labelled, people_per_batch: 32}
    - {<<: *cuhk03, people_per_batch: 16, crops_per_person: 1}
    - {<<: *market, people_per_batch: 16, crops_per_person: 1}

# Written by `make zoo` from mpp/zoo/index/. Change it there.
Collections:
- Name: mpp
  README: model_zoo.md
- Name: Point-MPP
  Paper:
    Title: 'Point-MPP: Point Cloud Self-Supervised Learning From Masked Position Prediction'
    URL: https://doi.org/10.1109/TNNLS.2024.3479309
  README: configs/mpp/README.md
- Name: MaskPoint
  Paper:
    Title: Masked Discrimination for Self-Supervised Learning on Point Clouds
    URL: https://arxiv.org/abs/2203.11183
  README: configs/maskpoint/README.md
- Name: Point-MAE
  Paper:
    Title: Masked Autoencoders for Point Cloud Self-supervised Learning
    URL: https://arxiv.org/abs/2203.06604
  README: configs/pointmae/README.md
- Name: 3DETR
  Paper:
    Title: An End-to-End Transformer Model for 3D Object Detection
  README: docs/detection.md
Models:
- Name: tiny_cls_modelnet40
  In Collection: mpp
  Metadata:
    Parameters: 899496
    SHA-256: 27898cffc981936fd5ecf897c18933d606bf81b961527314f506f3302ae076db
  Results:
  - Task: Point Cloud Classification
    Dataset: ModelNet40
    Metrics:
      accuracy/top1: 90.9643
      accuracy/mean_class: 87.7541
  Config: configs/zoo/tiny_cls_modelnet40.py
  Weights: mpp/zoo/weights/tiny_cls_modelnet40.safetensors
- Name: tiny_maskpoint_modelnet40
  In Collection: mpp
  Metadata:
    Parameters: 1050946
    SHA-256: fbe240b2d69324af3440325a53d965fd4a49622bd595583d2442683f23660c56
  Results:
  - Task: Point Cloud Pretraining
    Dataset: ModelNet40
    Metrics:
      svm/top1: 88.4522
      svm/C: 0.1
      knn/top1: 87.3987
      knn/k: 5.0
  Config: configs/zoo/tiny_maskpoint_modelnet40.py
  Weights: mpp/zoo/weights/tiny_maskpoint_modelnet40.safetensors
- Name: tiny_mpp_modelnet40
  In Collection: mpp
  Metadata:
    Parameters: 1060099
    SHA-256: 31cc409bee60e96073a1b4dc41cbef9517a982cd4efb663267f20296d92aa6be
  Results:
  - Task: Point Cloud Pretraining
    Dataset: ModelNet40
    Metrics:
      svm/top1: 87.7634
      svm/C: 0.1
      knn/top1: 86.9125
      knn/k: 5.0
  Config: configs/zoo/tiny_mpp_modelnet40.py
  Weights: mpp/zoo/weights/tiny_mpp_modelnet40.safetensors
- Name: small_cls_anypose
  In Collection: mpp
  Metadata:
    Parameters: 2910888
    SHA-256: 557292a3a1fe153ade7086de158c181440af22524654ad4c5f031855eab3e2b9
  Results:
  - Task: Point Cloud Classification
    Dataset: ModelNet40
    Metrics:
      accuracy/top1: 88.4117
      accuracy/mean_class: 84.7395
  Config: configs/zoo/small_cls_anypose.py
  Weights: mpp/zoo/weights/small_cls_anypose.safetensors
- Name: small_mpp_modelnet40
  In Collection: mpp
  Metadata:
    Parameters: 3014531
    SHA-256: ed9f05b8af364b6e0f8ab3fc95b405bf335eafd0f299978b581451774ca1f6e4
  Results:
  - Task: Point Cloud Pretraining
    Dataset: ModelNet40
    Metrics:
      svm/top1: 91.0859
      svm/C: 0.01
      knn/top1: 89.9109
      knn/k: 5.0
  Config: configs/zoo/small_mpp_modelnet40.py
  Weights: mpp/zoo/weights/small_mpp_modelnet40.safetensors
- Name: small_cls_modelnet40
  In Collection: mpp
  Metadata:
    Parameters: 2910888
    SHA-256: 57a0fa182d2e171fae925c3852e71a72856f39b96ea4e04e43079606230de21f
  Results:
  - Task: Point Cloud Classification
    Dataset: ModelNet40
    Metrics:
      accuracy/top1: 91.5316
      accuracy/mean_class: 88.0285
  Config: configs/zoo/small_cls_modelnet40.py
  Weights: mpp/zoo/weights/small_cls_modelnet40.safetensors
- Name: pointmae_pretrain_shapenet
  In Collection: Point-MAE
  Metadata: {}
  Results: null
  Config: configs/pointmae/pretrain_shapenet.py
  Weights: https://github.com/Pang-Yatian/Point-MAE/releases/download/main/pretrain.pth
- Name: pointmae_cls_modelnet40
  In Collection: Point-MAE
  Metadata:
    Reported by its Authors, Not Verified:
      accuracy/top1_voted: 93.8
  Results: null
  Config: configs/pointmae/finetune_modelnet40.py
  Weights: https://github.com/Pang-Yatian/Point-MAE/releases/download/main/modelnet_1k.pth
- Name: pointmae_cls_modelnet40_8k
  In Collection: Point-MAE
  Metadata:
    Reported by its Authors, Not Verified:
      accuracy/top1_voted: 94.04
  Results: null
  Config: configs/pointmae/finetune_modelnet40_8k.py
  Weights: https://github.com/Pang-Yatian/Point-MAE/releases/download/main/modelnet_8k.pth
- Name: pointmae_cls_scanobjectnn_objbg
  In Collection: Point-MAE
  Metadata:
    Reported by its Authors, Not Verified:
      accuracy/top1: 90.02
  Results: null
  Config: configs/pointmae/finetune_scanobjectnn_objbg.py
  Weights: https://github.com/Pang-Yatian/Point-MAE/releases/download/main/scan_objbg.pth
- Name: pointmae_cls_scanobjectnn_objonly
  In Collection: Point-MAE
  Metadata:
    Reported by its Authors, Not Verified:
      accuracy/top1: 88.29
  Results: null
  Config: configs/pointmae/finetune_scanobjectnn_objonly.py
  Weights: https://github.com/Pang-Yatian/Point-MAE/releases/download/main/scan_objonly.pth
- Name: pointmae_cls_scanobjectnn_hardest
  In Collection: Point-MAE
  Metadata:
    Reported by its Authors, Not Verified:
      accuracy/top1: 85.18
  Results: null
  Config: configs/pointmae/finetune_scanobjectnn_hardest.py
  Weights: https://github.com/Pang-Yatian/Point-MAE/releases/download/main/scan_hardest.pth
- Name: pointmae_partseg_shapenetpart
  In Collection: Point-MAE
  Metadata:
    Reported by its Authors, Not Verified:
      parts/miou_instance: 86.1
  Results: null
  Config: configs/pointmae/partseg_shapenetpart.py
  Weights: https://github.com/Pang-Yatian/Point-MAE/releases/download/main/part_seg.pth
- Name: maskpoint_pretrain_shapenet
  In Collection: MaskPoint
  Metadata: {}
  Results: null
  Config: configs/maskpoint/pretrain_shapenet.py
  Weights: https://static.hliu.cc/files/projects/maskpoint/checkpoints/pretrain_shapenet.pth
- Name: maskpoint_pretrain_shapenet_moco
  In Collection: MaskPoint
  Metadata: {}
  Results: null
  Config: configs/maskpoint/pretrain_shapenet_moco.py
  Weights: https://static.hliu.cc/files/projects/maskpoint/checkpoints/pretrain_shapenet_moco.pth
- Name: maskpoint_pretrain_scannet_enc3x
  In Collection: MaskPoint
  Metadata: {}
  Results: null
  Config: configs/maskpoint/pretrain_scannet_enc3x.py
  Weights: https://static.hliu.cc/files/projects/maskpoint/checkpoints/pretrain_scannet_medium_enc3x.pth
- Name: maskpoint_pretrain_scannet_enc12x
  In Collection: MaskPoint
  Metadata: {}
  Results: null
  Config: configs/maskpoint/pretrain_scannet_enc12x.py
  Weights: https://static.hliu.cc/files/projects/maskpoint/checkpoints/pretrain_scannet_medium_enc12x.pth
- Name: maskpoint_cls_modelnet40
  In Collection: MaskPoint
  Metadata:
    Reported by its Authors, Not Verified:
      accuracy/top1_voted: 93.8
  Results: null
  Config: configs/maskpoint/finetune_modelnet40.py
  Weights: https://static.hliu.cc/files/projects/maskpoint/checkpoints/finetune_modelnet.pth
- Name: maskpoint_cls_scanobjectnn_objbg
  In Collection: MaskPoint
  Metadata:
    Reported by its Authors, Not Verified:
      accuracy/top1: 89.3
  Results: null
  Config: configs/maskpoint/finetune_scanobjectnn_objbg.py
  Weights: https://static.hliu.cc/files/projects/maskpoint/checkpoints/finetune_scanobject_objectbg.pth
- Name: maskpoint_cls_scanobjectnn_objonly
  In Collection: MaskPoint
  Metadata:
    Reported by its Authors, Not Verified:
      accuracy/top1: 89.7
  Results: null
  Config: configs/maskpoint/finetune_scanobjectnn_objonly.py
  Weights: https://static.hliu.cc/files/projects/maskpoint/checkpoints/finetune_scanobject_objectonly.pth
- Name: maskpoint_cls_scanobjectnn_hardest
  In Collection: MaskPoint
  Metadata:
    Reported by its Authors, Not Verified:
      accuracy/top1: 84.6
  Results: null
  Config: configs/maskpoint/finetune_scanobjectnn_hardest.py
  Weights: https://static.hliu.cc/files/projects/maskpoint/checkpoints/finetune_scanobject_hardest.pth
- Name: maskpoint_detect_scannet_enc3x
  In Collection: MaskPoint
  Metadata:
    Reported by its Authors, Not Verified:
      detection/ap25: 63.4
      detection/ap50: 40.6
  Results: null
  Config: configs/maskpoint/detect_scannet_enc3x.py
  Weights: https://static.hliu.cc/files/projects/maskpoint/checkpoints/finetune_scannetv2_enc3x.pth
- Name: maskpoint_detect_scannet_enc12x
  In Collection: MaskPoint
  Metadata:
    Reported by its Authors, Not Verified:
      detection/ap25: 64.2
      detection/ap50: 42.1
  Results: null
  Config: configs/maskpoint/detect_scannet_enc12x.py
  Weights: https://static.hliu.cc/files/projects/maskpoint/checkpoints/finetune_scannetv2_enc12x.pth
- Name: 3detr_detect_scannet
  In Collection: 3DETR
  Metadata:
    Reported by its Authors, Not Verified:
      detection/ap25: 62.1
      detection/ap50: 37.9
  Results: null
  Config: configs/maskpoint/detect_scannet_enc3x.py
  Weights: https://dl.fbaipublicfiles.com/3detr/checkpoints/scannet_ep1080.pth
- Name: 3detr_detect_scannet_masked
  In Collection: 3DETR
  Metadata:
    Reported by its Authors, Not Verified:
      detection/ap25: 65.0
      detection/ap50: 47.0
  Results: null
  Config: configs/maskpoint/detect_scannet_masked.py
  Weights: https://dl.fbaipublicfiles.com/3detr/checkpoints/scannet_masked_ep1080.pth
- Name: mpp_pretraining
  In Collection: Point-MPP
  Metadata: {}
  Results: null
  Config: configs/mpp/pretrain_shapenet.py
  Weights: null
- Name: mpp_pretraining_pointmae
  In Collection: Point-MPP
  Metadata: {}
  Results: null
  Config: configs/pointmae/pretrain_shapenet.py
  Weights: null
- Name: mpp_table1
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/pretrain_shapenet.py
    Reported in the Paper:
      accuracy/top1_voted: 93.4 ± 0.2
  Results: null
  Config: configs/mpp/finetune_modelnet40.py
  Weights: null
- Name: mpp_table1_pointmae
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/pointmae/pretrain_shapenet.py
    Reported in the Paper:
      accuracy/top1_voted: 93.1 ± 0.2
  Results: null
  Config: configs/mpp/finetune_modelnet40.py
  Weights: null
- Name: mpp_table1_scratch
  In Collection: Point-MPP
  Metadata:
    Reported in the Paper:
      accuracy/top1_voted: '91.4'
  Results: null
  Config: configs/mpp/finetune_modelnet40.py
  Weights: null
- Name: mpp_table2_objbg
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/pretrain_shapenet.py
    Reported in the Paper:
      accuracy/top1: 90.9 ± 0.0
  Results: null
  Config: configs/mpp/finetune_scanobjectnn_objbg.py
  Weights: null
- Name: mpp_table2_objbg_pointmae
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/pointmae/pretrain_shapenet.py
    Reported in the Paper:
      accuracy/top1: 89.3 ± 0.4
  Results: null
  Config: configs/mpp/finetune_scanobjectnn_objbg.py
  Weights: null
- Name: mpp_table2_objbg_scratch
  In Collection: Point-MPP
  Metadata:
    Reported in the Paper:
      accuracy/top1: '79.9'
  Results: null
  Config: configs/mpp/finetune_scanobjectnn_objbg.py
  Weights: null
- Name: mpp_table2_objonly
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/pretrain_shapenet.py
    Reported in the Paper:
      accuracy/top1: 88.6 ± 0.0
  Results: null
  Config: configs/mpp/finetune_scanobjectnn_objonly.py
  Weights: null
- Name: mpp_table2_objonly_pointmae
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/pointmae/pretrain_shapenet.py
    Reported in the Paper:
      accuracy/top1: 88.2 ± 0.3
  Results: null
  Config: configs/mpp/finetune_scanobjectnn_objonly.py
  Weights: null
- Name: mpp_table2_objonly_scratch
  In Collection: Point-MPP
  Metadata:
    Reported in the Paper:
      accuracy/top1: '80.6'
  Results: null
  Config: configs/mpp/finetune_scanobjectnn_objonly.py
  Weights: null
- Name: mpp_table2_hardest
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/pretrain_shapenet.py
    Reported in the Paper:
      accuracy/top1: 84.1 ± 0.0
  Results: null
  Config: configs/mpp/finetune_scanobjectnn_hardest.py
  Weights: null
- Name: mpp_table2_hardest_pointmae
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/pointmae/pretrain_shapenet.py
    Reported in the Paper:
      accuracy/top1: 84.7 ± 0.4
  Results: null
  Config: configs/mpp/finetune_scanobjectnn_hardest.py
  Weights: null
- Name: mpp_table2_hardest_scratch
  In Collection: Point-MPP
  Metadata:
    Reported in the Paper:
      accuracy/top1: '77.2'
  Results: null
  Config: configs/mpp/finetune_scanobjectnn_hardest.py
  Weights: null
- Name: mpp_table3_5way_10shot
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/pretrain_shapenet.py
    Reported in the Paper:
      accuracy/top1: 96.6 ± 2.2
  Results: null
  Config: configs/mpp/fewshot_5way_10shot.py
  Weights: null
- Name: mpp_table3_5way_10shot_pointmae
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/pointmae/pretrain_shapenet.py
    Reported in the Paper:
      accuracy/top1: 96.3 ± 2.5
  Results: null
  Config: configs/mpp/fewshot_5way_10shot.py
  Weights: null
- Name: mpp_table3_5way_10shot_scratch
  In Collection: Point-MPP
  Metadata:
    Reported in the Paper:
      accuracy/top1: 87.8 ± 5.2
  Results: null
  Config: configs/mpp/fewshot_5way_10shot.py
  Weights: null
- Name: mpp_table3_5way_20shot
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/pretrain_shapenet.py
    Reported in the Paper:
      accuracy/top1: 97.9 ± 1.7
  Results: null
  Config: configs/mpp/fewshot_5way_20shot.py
  Weights: null
- Name: mpp_table3_5way_20shot_pointmae
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/pointmae/pretrain_shapenet.py
    Reported in the Paper:
      accuracy/top1: 97.8 ± 1.8
  Results: null
  Config: configs/mpp/fewshot_5way_20shot.py
  Weights: null
- Name: mpp_table3_5way_20shot_scratch
  In Collection: Point-MPP
  Metadata:
    Reported in the Paper:
      accuracy/top1: 93.3 ± 4.3
  Results: null
  Config: configs/mpp/fewshot_5way_20shot.py
  Weights: null
- Name: mpp_table3_10way_10shot
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/pretrain_shapenet.py
    Reported in the Paper:
      accuracy/top1: 92.5 ± 5.0
  Results: null
  Config: configs/mpp/fewshot_10way_10shot.py
  Weights: null
- Name: mpp_table3_10way_10shot_pointmae
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/pointmae/pretrain_shapenet.py
    Reported in the Paper:
      accuracy/top1: 92.6 ± 4.1
  Results: null
  Config: configs/mpp/fewshot_10way_10shot.py
  Weights: null
- Name: mpp_table3_10way_10shot_scratch
  In Collection: Point-MPP
  Metadata:
    Reported in the Paper:
      accuracy/top1: 84.6 ± 5.5
  Results: null
  Config: configs/mpp/fewshot_10way_10shot.py
  Weights: null
- Name: mpp_table3_10way_20shot
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/pretrain_shapenet.py
    Reported in the Paper:
      accuracy/top1: 95.1 ± 3.3
  Results: null
  Config: configs/mpp/fewshot_10way_20shot.py
  Weights: null
- Name: mpp_table3_10way_20shot_pointmae
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/pointmae/pretrain_shapenet.py
    Reported in the Paper:
      accuracy/top1: 95.0 ± 3.0
  Results: null
  Config: configs/mpp/fewshot_10way_20shot.py
  Weights: null
- Name: mpp_table3_10way_20shot_scratch
  In Collection: Point-MPP
  Metadata:
    Reported in the Paper:
      accuracy/top1: 89.4 ± 6.3
  Results: null
  Config: configs/mpp/fewshot_10way_20shot.py
  Weights: null
- Name: mpp_fig5_modelnet
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/pretrain_shapenet.py
  Results: null
  Config: configs/mpp/pointda_modelnet.py
  Weights: null
- Name: mpp_fig5_modelnet_pointmae
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/pointmae/pretrain_shapenet.py
  Results: null
  Config: configs/mpp/pointda_modelnet.py
  Weights: null
- Name: mpp_fig5_modelnet_scratch
  In Collection: Point-MPP
  Metadata: {}
  Results: null
  Config: configs/mpp/pointda_modelnet.py
  Weights: null
- Name: mpp_fig5_shapenet
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/pretrain_shapenet.py
  Results: null
  Config: configs/mpp/pointda_shapenet.py
  Weights: null
- Name: mpp_fig5_shapenet_pointmae
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/pointmae/pretrain_shapenet.py
  Results: null
  Config: configs/mpp/pointda_shapenet.py
  Weights: null
- Name: mpp_fig5_shapenet_scratch
  In Collection: Point-MPP
  Metadata: {}
  Results: null
  Config: configs/mpp/pointda_shapenet.py
  Weights: null
- Name: mpp_table4
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/pretrain_shapenet.py
    Reported in the Paper:
      parts/miou_instance: '86.1'
      parts/miou_class: '84.7'
  Results: null
  Config: configs/mpp/partseg_shapenetpart.py
  Weights: null
- Name: mpp_table4_pointmae
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/pointmae/pretrain_shapenet.py
    Reported in the Paper:
      parts/miou_instance: '86.1'
      parts/miou_class: '84.2'
  Results: null
  Config: configs/mpp/partseg_shapenetpart.py
  Weights: null
- Name: mpp_table4_scratch
  In Collection: Point-MPP
  Metadata:
    Reported in the Paper:
      parts/miou_instance: '85.1'
      parts/miou_class: '83.4'
  Results: null
  Config: configs/mpp/partseg_shapenetpart.py
  Weights: null
- Name: mpp_table5
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/pretrain_shapenet.py
    Reported in the Paper:
      scenes/miou: '61.4'
      scenes/macc: '69.8'
      scenes/oa: '88.0'
  Results: null
  Config: configs/mpp/semseg_s3dis.py
  Weights: null
- Name: mpp_table5_pointmae
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/pointmae/pretrain_shapenet.py
    Reported in the Paper:
      scenes/miou: '60.8'
      scenes/macc: '68.6'
      scenes/oa: '87.8'
  Results: null
  Config: configs/mpp/semseg_s3dis.py
  Weights: null
- Name: mpp_table5_scratch
  In Collection: Point-MPP
  Metadata:
    Reported in the Paper:
      scenes/miou: '60.2'
      scenes/macc: '69.3'
      scenes/oa: '87.3'
  Results: null
  Config: configs/mpp/semseg_s3dis.py
  Weights: null
- Name: mpp_semantickitti
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/pretrain_shapenet.py
    Reported in the Paper:
      gain in scenes/miou: '+8.1'
      gain in scenes/oa: '+2.8'
  Results: null
  Config: configs/mpp/semseg_semantickitti.py
  Weights: null
- Name: mpp_semantickitti_pointmae
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/pointmae/pretrain_shapenet.py
  Results: null
  Config: configs/mpp/semseg_semantickitti.py
  Weights: null
- Name: mpp_semantickitti_scratch
  In Collection: Point-MPP
  Metadata: {}
  Results: null
  Config: configs/mpp/semseg_semantickitti.py
  Weights: null
- Name: mpp_table6_model1
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/ablations/model1.py
    Reported in the Paper:
      accuracy/top1: '92.30'
  Results: null
  Config: configs/mpp/finetune_modelnet40.py
  Weights: null
- Name: mpp_table6_model2
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/ablations/model2.py
    Reported in the Paper:
      accuracy/top1: '92.71'
  Results: null
  Config: configs/mpp/finetune_modelnet40.py
  Weights: null
- Name: mpp_table6_model3
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/ablations/model3.py
    Reported in the Paper:
      accuracy/top1: '92.54'
  Results: null
  Config: configs/mpp/finetune_modelnet40.py
  Weights: null
- Name: mpp_table6_model4
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/ablations/model4.py
    Reported in the Paper:
      accuracy/top1: '92.10'
  Results: null
  Config: configs/mpp/finetune_modelnet40.py
  Weights: null
- Name: mpp_table6_model5
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/ablations/model5.py
    Reported in the Paper:
      accuracy/top1: '93.31'
  Results: null
  Config: configs/mpp/finetune_modelnet40.py
  Weights: null
- Name: mpp_table7_model6
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/ablations/model6.py
    Reported in the Paper:
      accuracy/top1: '92.54'
      pretraining loss: '5.34'
  Results: null
  Config: configs/mpp/finetune_modelnet40.py
  Weights: null
- Name: mpp_table7_model7
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/ablations/model7.py
    Reported in the Paper:
      accuracy/top1: '92.79'
      pretraining loss: '6.53'
  Results: null
  Config: configs/mpp/finetune_modelnet40.py
  Weights: null
- Name: mpp_table7_model8
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/ablations/model8.py
    Reported in the Paper:
      accuracy/top1: '92.67'
      pretraining loss: '8.00'
  Results: null
  Config: configs/mpp/finetune_modelnet40.py
  Weights: null
- Name: mpp_table7_model9
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/ablations/model9.py
    Reported in the Paper:
      accuracy/top1: '92.63'
      pretraining loss: '10.21'
  Results: null
  Config: configs/mpp/finetune_modelnet40.py
  Weights: null
- Name: mpp_table7_model10
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/ablations/model10.py
    Reported in the Paper:
      accuracy/top1: '92.83'
      pretraining loss: '8.49'
  Results: null
  Config: configs/mpp/finetune_modelnet40.py
  Weights: null
- Name: mpp_table7_model11
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/ablations/model11.py
    Reported in the Paper:
      accuracy/top1: '93.31'
      pretraining loss: '8.97'
  Results: null
  Config: configs/mpp/finetune_modelnet40.py
  Weights: null
- Name: mpp_table7_model12
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/ablations/model12.py
    Reported in the Paper:
      accuracy/top1: '92.67'
      pretraining loss: '9.60'
  Results: null
  Config: configs/mpp/finetune_modelnet40.py
  Weights: null
- Name: mpp_table7_model13
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/ablations/model13.py
    Reported in the Paper:
      accuracy/top1: '92.87'
      pretraining loss: '9.75'
  Results: null
  Config: configs/mpp/finetune_modelnet40.py
  Weights: null
- Name: mpp_fig9
  In Collection: Point-MPP
  Metadata:
    Pretraining Config: configs/mpp/pretrain_shapenet.py
  Results: null
  Config: configs/mpp/finetune_modelnet40.py
  Weights: null
- Name: maskpoint_pretraining
  In Collection: MaskPoint
  Metadata: {}
  Results: null
  Config: configs/maskpoint/pretrain_shapenet.py
  Weights: null
- Name: maskpoint_pretraining_moco
  In Collection: MaskPoint
  Metadata: {}
  Results: null
  Config: configs/maskpoint/pretrain_shapenet_moco.py
  Weights: null
- Name: maskpoint_pretraining_enc3x
  In Collection: MaskPoint
  Metadata: {}
  Results: null
  Config: configs/maskpoint/pretrain_scannet_enc3x.py
  Weights: null
- Name: maskpoint_pretraining_enc12x
  In Collection: MaskPoint
  Metadata: {}
  Results: null
  Config: configs/maskpoint/pretrain_scannet_enc12x.py
  Weights: null
- Name: maskpoint_modelnet40
  In Collection: MaskPoint
  Metadata:
    Pretraining Config: configs/maskpoint/pretrain_shapenet.py
  Results: null
  Config: configs/maskpoint/finetune_modelnet40.py
  Weights: null
- Name: maskpoint_modelnet40_moco
  In Collection: MaskPoint
  Metadata:
    Pretraining Config: configs/maskpoint/pretrain_shapenet_moco.py
  Results: null
  Config: configs/maskpoint/finetune_modelnet40.py
  Weights: null
- Name: maskpoint_modelnet40_scratch
  In Collection: MaskPoint
  Metadata: {}
  Results: null
  Config: configs/maskpoint/finetune_modelnet40.py
  Weights: null
- Name: maskpoint_scanobjectnn_objbg
  In Collection: MaskPoint
  Metadata:
    Pretraining Config: configs/maskpoint/pretrain_shapenet.py
  Results: null
  Config: configs/maskpoint/finetune_scanobjectnn_objbg.py
  Weights: null
- Name: maskpoint_scanobjectnn_objonly
  In Collection: MaskPoint
  Metadata:
    Pretraining Config: configs/maskpoint/pretrain_shapenet.py
  Results: null
  Config: configs/maskpoint/finetune_scanobjectnn_objonly.py
  Weights: null
- Name: maskpoint_scanobjectnn_hardest
  In Collection: MaskPoint
  Metadata:
    Pretraining Config: configs/maskpoint/pretrain_shapenet.py
  Results: null
  Config: configs/maskpoint/finetune_scanobjectnn_hardest.py
  Weights: null
- Name: maskpoint_5way_10shot
  In Collection: MaskPoint
  Metadata:
    Pretraining Config: configs/maskpoint/pretrain_shapenet.py
  Results: null
  Config: configs/maskpoint/fewshot_5way_10shot.py
  Weights: null
- Name: maskpoint_5way_20shot
  In Collection: MaskPoint
  Metadata:
    Pretraining Config: configs/maskpoint/pretrain_shapenet.py
  Results: null
  Config: configs/maskpoint/fewshot_5way_20shot.py
  Weights: null
- Name: maskpoint_10way_10shot
  In Collection: MaskPoint
  Metadata:
    Pretraining Config: configs/maskpoint/pretrain_shapenet.py
  Results: null
  Config: configs/maskpoint/fewshot_10way_10shot.py
  Weights: null
- Name: maskpoint_10way_20shot
  In Collection: MaskPoint
  Metadata:
    Pretraining Config: configs/maskpoint/pretrain_shapenet.py
  Results: null
  Config: configs/maskpoint/fewshot_10way_20shot.py
  Weights: null
- Name: maskpoint_table1
  In Collection: MaskPoint
  Metadata:
    Pretraining Config: configs/maskpoint/pretrain_shapenet.py
    Reported in the Paper:
      parts/miou_instance: '86.0'
      parts/miou_class: '84.4'
  Results: null
  Config: configs/maskpoint/partseg_shapenetpart.py
  Weights: null
- Name: maskpoint_table1_scratch
  In Collection: MaskPoint
  Metadata:
    Reported in the Paper:
      parts/miou_instance: '85.1'
      parts/miou_class: '83.4'
  Results: null
  Config: configs/maskpoint/partseg_shapenetpart.py
  Weights: null
- Name: maskpoint_table2_enc3x
  In Collection: MaskPoint
  Metadata:
    Pretraining Config: configs/maskpoint/pretrain_scannet_enc3x.py
    Reported in the Paper:
      detection/ap25: '63.4'
  Results: null
  Config: configs/maskpoint/detect_scannet_enc3x.py
  Weights: null
- Name: maskpoint_table2_enc12x
  In Collection: MaskPoint
  Metadata:
    Pretraining Config: configs/maskpoint/pretrain_scannet_enc12x.py
    Reported in the Paper:
      detection/ap25: '64.2'
  Results: null
  Config: configs/maskpoint/detect_scannet_enc12x.py
  Weights: null
- Name: maskpoint_table2_scratch
  In Collection: MaskPoint
  Metadata:
    Reported in the Paper:
      detection/ap25: '62.2'
  Results: null
  Config: configs/maskpoint/detect_scannet_enc3x.py
  Weights: null

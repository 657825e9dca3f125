ingot_add_layer(ingot_passes FOLDERS . differentiate fuse USES ingot_ir)

ingot_add_layer(ingot_syntax FOLDERS . USES ingot_ir)

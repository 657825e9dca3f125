ingot_add_layer(ingot_files FOLDERS . USES ingot_ir libzip::zip)

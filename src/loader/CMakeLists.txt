tokenmill_layer(loader USES tokenmill_engine deps::uring)

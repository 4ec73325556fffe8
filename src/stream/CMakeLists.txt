tokenmill_layer(stream USES tokenmill_loader)

source_view_sources = files()

source_view_sources = files(
  'callees.c', 'evidence.c', 'listing.c', 'notes.c', 'outline.c', 'rows.c', 'search.c', 'text.c', 'units.c', 'view.c')

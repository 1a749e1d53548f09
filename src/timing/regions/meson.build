timing_region_sources = files('alone.c', 'api.c', 'door.c', 'regions.c', 'seat.c', 'table.c', 'tree.c')
agent_region_sources = files('door.c', 'recorded_only.c', 'regions.c', 'seat.c', 'tree.c')

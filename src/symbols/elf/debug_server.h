// Fetches debug files from the debuginfod servers that DEBUGINFOD_URLS names.
#pragma once

// Returns a descriptor whose contents the caller must check, or -1. `name` is for messages.
// It waits for the download; after one timeout or interruption, no server is asked again.
int debug_server_fetch(const char *build_id, const char *name);

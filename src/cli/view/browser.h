// Opens an address in the user's browser: $BROWSER, or else xdg-open.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// False where there is no display, and $BROWSER is not set.
bool browser_is_at_hand(void);

// Whose it will be: under sudo, the caller's.
uid_t browser_user(void);

// It does not wait for the browser, which outlives weft. A failure gets a notice.
void browser_open(const char *address);

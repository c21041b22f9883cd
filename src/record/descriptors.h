// The recorder's own descriptors. Call these after starting the command, which must not see them.
#pragma once

// Fills any closed standard stream, so that no file takes its place and receives our messages, and
// raises the limit, since each live program and each of its files holds a descriptor here.
void descriptors_prepare(void);

// Lets go of all that was inherited but stderr, so that whoever waits for the command to close a
// pipe or release a lock does not wait for weft as well.
void descriptors_release_inherited(void);

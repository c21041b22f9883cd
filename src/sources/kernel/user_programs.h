// Loads the objects that --bpf names, and joins them to weft's maps. See weft/bpf.h.
#pragma once

#include "sources/kernel/programs.h"

struct user_programs {
	VECTOR(struct bpf_object *) objects;
	VECTOR(struct bpf_link *) links;
};

// Loads and attaches one more. This comes before weft's own hooks are attached, so that those run
// after the user's.
struct error *user_programs_add(struct user_programs *user, const struct programs *own,
				const char *path);
void user_programs_detach(struct user_programs *user);
struct error *user_programs_attach_again(struct user_programs *user);
void user_programs_deinit(struct user_programs *user);

// NULL if there is no such object.
const struct btf *user_programs_types(const struct user_programs *user, uint32_t object);

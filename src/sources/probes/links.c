// A return goes in first and comes out last, so no entry is ever without it. The kernel also runs
// the later probe first, so the entry sees the return address before the return's probe replaces
// it.
#include "sources/probes/links.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "base/progress.h"

static void close_fd(int *fd)
{
	cleanup_close(fd);
	*fd = -1;
}

static void release(struct probe_links *links)
{
	for (int is_return = 0; is_return < 2; is_return++) {
		close_fd(&links->trampolines[is_return]);
		bpf_link__destroy(TAKE(links->kprobes[is_return]));
	}
	links->is_attached = false;
}

static void unload(struct probe_links *links)
{
	release(links);
	close_fd(&links->programs[0]);
	close_fd(&links->programs[1]);
}

static struct error *attach_trampoline(struct link_set *set, uint32_t number, bool is_return)
{
	struct probe_links *links = &set->links[number];
	int *program = &links->programs[is_return];

	if (*program < 0)
		TRY(probe_programs_clone(set->programs, &set->choice->probes.items[number], number,
					 is_return, program));
	links->trampolines[is_return] = bpf_raw_tracepoint_open(NULL, *program);
	return links->trampolines[is_return] < 0 ? error_errno("the kernel refuses to attach %s",
							       is_return ? "fexit" : "fentry")
						 : NULL;
}

static struct error *attach_kprobe(struct link_set *set, uint32_t number, bool is_return)
{
	const struct kernel_probe *probe = &set->choice->probes.items[number];
	// With no name, the offset is an address.
	LIBBPF_OPTS(bpf_kprobe_opts, options, .bpf_cookie = number, .retprobe = is_return,
		    .offset = probe->symbol->address + probe->offset);
	struct bpf_link **link = &set->links[number].kprobes[is_return];

	*link = bpf_program__attach_kprobe_opts(
		probe_program(set->programs, MECHANISM_KPROBE, is_return), NULL, &options);
	if (*link)
		return NULL;
	if (errno == EILSEQ)
		return error_remedy(error_new("no instruction starts there"),
				    "take the offset from a disassembly of this kernel");
	return error_errno("the kernel refuses a %s", is_return ? "kretprobe" : "kprobe");
}

static struct error *attach(struct link_set *set, uint32_t number)
{
	const struct kernel_probe *probe = &set->choice->probes.items[number];
	__auto_type attach_one =
		probe->mechanism == MECHANISM_FENTRY ? attach_trampoline : attach_kprobe;
	struct error *error = probe->offset ? NULL : attach_one(set, number, true);

	error = error ?: attach_one(set, number, false);
	if (error)
		unload(&set->links[number]);
	set->links[number].is_attached = !error;
	return error;
}

static bool is_multi(const struct kernel_probe *probe)
{
	return probe->mechanisms && probe->mechanism == MECHANISM_KPROBE_MULTI;
}

static void release_multi(struct link_set *set)
{
	bpf_link__destroy(TAKE(set->multi[0]));
	bpf_link__destroy(TAKE(set->multi[1]));
}

static struct error *attach_multi(struct link_set *set)
{
	const struct probe_choice *choice = set->choice;
	AUTO_FREE unsigned long *addresses = xcalloc(choice->probes.count, sizeof(*addresses));
	AUTO_FREE __u64 *cookies = xcalloc(choice->probes.count, sizeof(*cookies));
	LIBBPF_OPTS(bpf_kprobe_multi_opts, options, .addrs = addresses, .cookies = cookies);

	VECTOR_FOR_EACH(probe, &choice->probes) {
		if (!is_multi(probe))
			continue;
		addresses[options.cnt] = probe->symbol->address;
		cookies[options.cnt++] = (__u64)(probe - choice->probes.items);
	}
	for (int is_return = 1; options.cnt && is_return >= 0; is_return--) {
		options.retprobe = is_return;
		set->multi[is_return] = bpf_program__attach_kprobe_multi_opts(
			probe_program(set->programs, MECHANISM_KPROBE_MULTI, is_return), NULL,
			&options);
		if (!set->multi[is_return]) {
			struct error *error = error_errno("the kernel refuses kprobe-multi");

			release_multi(set);
			return error;
		}
	}
	return NULL;
}

// Returns whether the probe has another mechanism to try.
static bool fall_back(struct kernel_probe *probe)
{
	probe->mechanisms &= ~MECHANISM(probe->mechanism) & ~MECHANISM(MECHANISM_KPROBE_MULTI);
	if (probe->mechanisms)
		probe->mechanism = (enum mechanism)__builtin_ctz(probe->mechanisms);
	return probe->mechanisms;
}

static struct error *attach_multi_or_fall_back(struct link_set *set)
{
	struct error *error = attach_multi(set);

	if (!error || set->choice->probes.count > SINGLE_PROBES_MAX)
		return error_remedy(error,
				    "choose at most %d functions, which can be probed one by one",
				    SINGLE_PROBES_MAX);
	VECTOR_FOR_EACH(probe, &set->choice->probes)
		if (is_multi(probe) && !fall_back(probe))
			return error;
	error_free(error);
	return NULL;
}

static struct error *attach_somehow(struct link_set *set, uint32_t number)
{
	struct kernel_probe *probe = &set->choice->probes.items[number];
	struct error *error;

	while ((error = attach(set, number)) && fall_back(probe))
		error_free(error);
	if (!error || probe->is_named)
		return error_context(error, "cannot probe %s", probe->name);
	probe->refusal = *VECTOR_PUSH(&set->refusals, xstrdup(error->message));
	error_free(error);
	return NULL;
}

struct error *link_set_init(struct link_set *set, const struct probe_programs *programs,
			    struct probe_choice *choice, bool (*is_cancelled)(void))
{
	CLEANUP(progress_deinit) struct progress progress;
	bool has_any = false;

	progress_init(&progress, "Attaching kernel probes", choice->probes.count);
	*set = (struct link_set){ programs, choice,
				  xcalloc(choice->probes.count, sizeof(*set->links)) };
	for (size_t i = 0; i < choice->probes.count; i++)
		set->links[i] = (struct probe_links){ { -1, -1 }, { -1, -1 } };
	TRY(attach_multi_or_fall_back(set));
	VECTOR_FOR_EACH(probe, &choice->probes) {
		if (probe->mechanisms && !is_multi(probe))
			TRY(attach_somehow(set, (uint32_t)(probe - choice->probes.items)));
		has_any |= probe->mechanisms != 0;
		progress_advance(&progress, 1);
		if (is_cancelled())
			return error_new(
				"weft was told to stop while it attached the kernel probes");
	}
	return has_any ? NULL
		       : error_new("no function could be probed: %s", set->refusals.items[0]);
}

void link_set_deinit(struct link_set *set)
{
	CLEANUP(progress_deinit) struct progress progress;
	size_t count = set->links ? set->choice->probes.count : 0;

	progress_init(&progress, "Releasing kernel probes", count);
	for (size_t i = 0; i < count; i++) {
		unload(&set->links[i]);
		progress_advance(&progress, 1);
	}
	release_multi(set);
	free(TAKE(set->links));
	VECTOR_FOR_EACH(refusal, &set->refusals)
		free(*refusal);
	VECTOR_DEINIT(&set->refusals);
}

struct error *link_set_update(struct link_set *set, const bool *wanted)
{
	struct error *first = NULL;
	bool wants_multi = false;

	for (uint32_t i = 0; i < set->choice->probes.count; i++) {
		const struct kernel_probe *probe = &set->choice->probes.items[i];

		if (is_multi(probe))
			wants_multi |= wanted[i];
		else if (!wanted[i])
			release(&set->links[i]);
		else if (!set->links[i].is_attached)
			first = error_first(first, error_context(attach(set, i), "cannot probe %s",
								 probe->name));
	}
	if (!wants_multi)
		release_multi(set);
	return error_first(first, wants_multi && !set->multi[0] ? attach_multi(set) : NULL);
}

uint64_t link_set_recursion_misses(const struct link_set *set)
{
	uint64_t misses = 0;

	for (int is_return = 0; is_return < 2; is_return++) {
		for (enum mechanism mechanism = MECHANISM_KPROBE_MULTI; mechanism < MECHANISMS;
		     mechanism++)
			misses += program_recursion_misses(bpf_program__fd(
				probe_program(set->programs, mechanism, is_return)));
		for (size_t i = 0; i < set->choice->probes.count; i++)
			misses += program_recursion_misses(set->links[i].programs[is_return]);
	}
	return misses;
}

#include "import/absences.h"

#include "base/memory.h"
#include "base/units.h"

enum {
	SUBJECTS_SHOWN = 3
};

static const struct wording {
	const char *of_many; // follows their count
	const char *remedy;
} wordings[ABSENCE_KINDS] = {
	[ABSENCE_OF_FILE] = { "files are missing or unfit, so their functions have no names",
			      "; try --sysroot or --build-id-cache" },
	[ABSENCE_OF_MODULE] = { "kernel modules' functions have no names",
				"; try --kallsyms or --sysroot" },
	[ABSENCE_OF_JIT_MAP] = { "processes made code in memory that has no names",
				 "; a runtime writes its map on request, as with node "
				 "--perf-basic-prof" },
	[ABSENCE_OF_CODE] = { "modules have code that was not decoded", "" },
	[ABSENCE_OF_BUILD_ID] = { "files have no recorded build id, so their names may be wrong",
				  "" },
};

void absence_summary_add(struct absence_summary *summary, const struct code_absence *absence)
{
	struct absence_group *group = &summary->groups[absence->kind];

	if (++group->count > SUBJECTS_SHOWN)
		return;
	if (group->first_sentence)
		buffer_put_text(&group->first_subjects, ", ");
	else
		group->first_sentence = xstrdup(absence->sentence);
	buffer_put_text(&group->first_subjects, absence->subject);
}

char *absence_summary_line(const struct absence_summary *summary, enum absence_kind kind)
{
	const struct absence_group *group = &summary->groups[kind];

	if (!group->count)
		return NULL;
	if (group->count == 1)
		return xasprintf("%s%s", group->first_sentence, wordings[kind].remedy);
	return xasprintf("%s %s (%.*s%s)%s", format_count(group->count).text,
			 wordings[kind].of_many, (int)group->first_subjects.size,
			 (const char *)group->first_subjects.bytes,
			 group->count > SUBJECTS_SHOWN ? ", and more in 'weft info'" : "",
			 wordings[kind].remedy);
}

void absence_summary_deinit(struct absence_summary *summary)
{
	for (size_t kind = 0; kind < ABSENCE_KINDS; kind++) {
		free(summary->groups[kind].first_sentence);
		buffer_deinit(&summary->groups[kind].first_subjects);
	}
}

#include "memory/names/fields.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/search.h"
#include "symbols/dwarf/type_layout.h"

enum {
	DEPTH_MAX = 16,
	SHARERS_SHOWN = 4,
};

// Offsets in a part that all belong to the same members.
struct stretch {
	uint64_t start, end;
	uint64_t base;     // the offset of `part`
	struct part *part; // or NULL
};

// The variable, a member or an array's element.
struct part {
	char *path;
	uint64_t offset, size; // of the first such part, in the variable
	uint32_t field;        // NO_FIELD until it is sampled
	uint8_t depth;
	bool is_member; // or inside one
	bool is_union;
	struct part *element; // of an array
	member_list members;
	struct part **of_member;          // made when first needed
	VECTOR(struct stretch) stretches; // those that were sampled, in order
};

struct field_tree {
	uint32_t object;
	struct part *root;
	VECTOR(struct part *) parts;
};

// Takes over `path`.
static struct part *add_part(struct field_tree *tree, const struct part *whole, char *path,
			     const struct member *member)
{
	struct part *part = *VECTOR_PUSH(&tree->parts, NEW(struct part));

	*part = (struct part){ path,     whole->offset + member->offset, member->size,
			       NO_FIELD, (uint8_t)(whole->depth + 1),    whole->is_member };
	return part;
}

static void lay_out(struct field_tree *tree, struct part *part, struct die type)
{
	struct member element = { 0 };
	unsigned dimensions = type_elements(type, &element.type);

	if (part->depth > DEPTH_MAX)
		return;
	if (!dimensions) {
		part->is_union = die_tag(type) == DW_TAG_union_type;
		type_members(type, part->size, &part->members);
		part->of_member = xcalloc(part->members.count + 1, sizeof(struct part *));
	} else if ((element.size = type_size(element.type))) {
		struct buffer path = { 0 };

		buffer_put_text(&path, part->path);
		while (dimensions--)
			buffer_put_text(&path, "[]");
		buffer_put_u8(&path, 0);
		part->element = add_part(tree, part, (char *)path.bytes, &element);
		lay_out(tree, part->element, element.type);
	}
}

struct field_tree *field_tree_create(struct die die, uint32_t object, const char *name,
				     uint64_t size)
{
	struct die type;

	if (!layout_type(die, &type))
		return NULL;
	struct field_tree *tree = NEW(struct field_tree);

	tree->object = object;
	tree->root = add_part(tree, &(struct part){ 0 }, xstrdup(name),
			      &(struct member){ .size = size });
	lay_out(tree, tree->root, type);
	return tree;
}

void field_tree_destroy(struct field_tree *tree)
{
	VECTOR_FOR_EACH(entry, &tree->parts) {
		struct part *part = *entry;

		VECTOR_DEINIT(&part->members);
		VECTOR_DEINIT(&part->stretches);
		free(part->of_member);
		free(part->path);
		free(part);
	}
	VECTOR_DEINIT(&tree->parts);
	free(tree);
}

// As std::atomic and std::array have: it fills the whole, under a name that is the library's own.
static bool is_wrapped(const struct part *whole, const struct member *member)
{
	const char *name = member->name;

	return member->size == whole->size && name[0] == '_' &&
	       (name[1] == '_' || isupper((unsigned char)name[1]));
}

static struct part *part_of_member(struct field_tree *tree, struct part *whole,
				   const struct member *member)
{
	struct part **part = &whole->of_member[member - whole->members.items];
	bool is_shown = !is_wrapped(whole, member);

	if (*part)
		return *part;
	*part = add_part(tree, whole,
			 is_shown ? xasprintf("%s.%s", whole->path, member->name)
				  : xstrdup(whole->path),
			 member);
	(*part)->is_member |= is_shown;
	if (member->has_type)
		lay_out(tree, *part, member->type);
	return *part;
}

static bool holds(const struct member *member, uint64_t offset)
{
	return offset - member->offset < member->size;
}

// Nothing tells which of several members was meant: "flags.{ready,busy}".
static struct part *part_of_several(struct field_tree *tree, const struct part *whole,
				    const struct stretch *stretch)
{
	struct buffer path = { 0 };
	int count = 0;

	buffer_put_text(&path, whole->path);
	VECTOR_FOR_EACH(member, &whole->members) {
		if (!holds(member, stretch->start) || count > SHARERS_SHOWN)
			continue;
		buffer_put_text(&path, count ? "," : ".{");
		buffer_put_text(&path, count++ < SHARERS_SHOWN ? member->name : "...");
	}
	buffer_put_string(&path, "}");
	struct part *part = add_part(tree, whole, (char *)path.bytes,
				     &(struct member){ .offset = stretch->start,
						       .size = stretch->end - stretch->start });

	part->is_member = true;
	return part;
}

static void cut_at(struct stretch *stretch, uint64_t offset, uint64_t bound)
{
	if (bound <= offset)
		stretch->start = larger(stretch->start, bound);
	else
		stretch->end = smaller(stretch->end, bound);
}

// Where the members of a named union overlap, the union itself is the field.
static struct stretch make_stretch(struct field_tree *tree, struct part *whole, uint64_t offset)
{
	struct stretch stretch = { 0, whole->size };
	const struct member *holder = NULL;
	size_t holders = 0;

	VECTOR_FOR_EACH(member, &whole->members) {
		cut_at(&stretch, offset, member->offset);
		cut_at(&stretch, offset, member->offset + member->size);
		holders += holds(member, offset);
		holder = holds(member, offset) ? member : holder;
	}
	stretch.base = holders == 1 ? holder->offset : stretch.start;
	if (holders == 1)
		stretch.part = part_of_member(tree, whole, holder);
	else if (holders && !whole->is_union)
		stretch.part = part_of_several(tree, whole, &stretch);
	return stretch;
}

static const struct stretch *stretch_at(struct field_tree *tree, struct part *whole,
					uint64_t offset)
{
	__auto_type list = &whole->stretches;
	size_t at = VECTOR_COUNT_LEADING(stretch, list, stretch->end <= offset);

	if (at == list->count || offset < list->items[at].start)
		VECTOR_INSERT(list, at, make_stretch(tree, whole, offset));
	return &list->items[at];
}

static struct part *innermost(struct field_tree *tree, uint64_t offset)
{
	struct part *part = tree->root;

	while (part->element || part->members.count) {
		if (part->element) {
			part = part->element;
			offset = part->element || part->members.count ? offset % part->size : 0;
			continue;
		}
		const struct stretch *stretch = stretch_at(tree, part, offset);

		if (!stretch->part)
			break;
		offset -= stretch->base;
		part = stretch->part;
	}
	return part;
}

uint32_t field_tree_find(struct field_tree *tree, struct trace_writer *writer, uint64_t offset)
{
	struct part *part = innermost(tree, offset);

	if (part->is_member && part->field == NO_FIELD)
		part->field = trace_writer_add_field(
			writer, &(struct trace_field){ tree->object, part->path, part->offset,
						       part->size });
	return part->field;
}

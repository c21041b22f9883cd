// Each frame is an <svg> of its own, which clips its label, and whose place is a percentage. So the
// graph fits any window with no script, and zooming changes only two attributes.
#include "export/svg/drawing.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/cleanup.h"
#include "base/embedded.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

enum {
	ROW_HEIGHT = 18,
	HEADING_HEIGHT = 62, // of the title and the summary
	MARGIN = 12,
	LEAST_LABELLED_WIDTH = 24,
	LONGEST_TEXT = 400, // in bytes
	USER_SHADES = 12,   // as in flame.css
	OTHER_SHADES = 4,
};

#define KIND_BIT(kind) (UINT32_C(1) << ((kind) - 'a'))

extern const struct embedded_file flame_files[];

static PRINTF_LIKE(2, 3) void put_markup(struct sink *sink, const char *format, ...)
{
	AUTO_FREE char *markup = FORMAT_ARGUMENTS(format);

	sink_text(sink, markup);
}

// For the content of an element. XML forbids U+FFFE and U+FFFF, even as references.
static void put_text(struct sink *sink, const char *text)
{
	AUTO_FREE char *printable = text_printable(text);

	for (const char *at = printable; *at; at++) {
		bool begins_character = (*at & 0xc0) != 0x80;

		if (at - printable >= LONGEST_TEXT && begins_character) {
			sink_text(sink, "…");
			return;
		}
		if (*at == '<' || *at == '>' || *at == '&') {
			sink_text(sink, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
		} else if (strncmp(at, "\xef\xbf", 2) == 0 && (uint8_t)at[2] >= 0xbe) {
			at += 2;
			sink_text(sink, (uint8_t)*at == 0xbe ? "\\ufffe" : "\\uffff");
		} else {
			sink_bytes(sink, at, 1);
		}
	}
}

char *drawing_amount(const struct drawing *drawing, uint64_t amount)
{
	return drawing->unit ? xasprintf("%s %s", format_count(amount).text, drawing->unit)
			     : xstrdup(format_duration(amount).text);
}

static unsigned shade_of(const char *name, enum frame_kind kind)
{
	return XXH3_64bits(name, strlen(name)) % (kind == FRAME_USER ? USER_SHADES : OTHER_SHADES);
}

static void put_frame(const struct drawing *drawing, const struct flame_frame *frame,
		      struct sink *sink)
{
	const char *label = frame->depth ? drawing->labels->texts.items[frame->label] : NULL;
	AUTO_FREE char *name = label ? xstrndup(label, strlen(label) - 1) : xstrdup("all");
	enum frame_kind kind = label ? label[strlen(name)] : FRAME_PLACEHOLDER;
	AUTO_FREE char *amount = drawing_amount(drawing, frame->total);
	double whole = (double)drawing->flame->frames.items[0].total;
	double share = (double)frame->total / whole;

	put_markup(sink,
		   "<svg class=\"%c%u\" x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%d\" "
		   "data-start=\"%" PRIu64 "\" data-total=\"%" PRIu64 "\"><title>",
		   kind, kind == FRAME_PLACEHOLDER ? 0 : shade_of(name, kind),
		   100 * (double)frame->start / whole, frame->depth * ROW_HEIGHT, 100 * share,
		   ROW_HEIGHT - 1, frame->start, frame->total);
	put_text(sink, name);
	sink_text(sink, "\n");
	put_text(sink, amount);
	put_markup(sink, ", %.2f%%</title><rect width=\"100%%\" height=\"100%%\" rx=\"2\"/>",
		   100 * share);
	if (share * DRAWING_WIDTH >= LEAST_LABELLED_WIDTH) {
		sink_text(sink, "<text x=\"4\" y=\"12.5\">");
		put_text(sink, name);
		sink_text(sink, "</text>");
	}
	sink_text(sink, "</svg>\n");
	sink_end_record(sink);
}

static void put_line(struct sink *sink, const char *class, size_t y, const char *text)
{
	put_markup(sink, "<text class=\"%s\" y=\"%zu\">", class, y);
	put_text(sink, text);
	sink_text(sink, "</text>\n");
}

// A bit for each kind of frame that the graph has, by its letter.
static uint32_t kinds_in(const struct drawing *drawing)
{
	uint32_t kinds = 0;

	for (size_t i = 1; i < drawing->flame->frames.count; i++) {
		const char *label =
			drawing->labels->texts.items[drawing->flame->frames.items[i].label];

		kinds |= KIND_BIT(label[strlen(label) - 1]);
	}
	return kinds;
}

static void put_legend(struct sink *sink, uint32_t kinds, size_t y)
{
	static const struct {
		enum frame_kind kind;
		const char *words;
	} entries[] = {
		{ FRAME_USER, "function" },
		{ FRAME_SYSCALL, "system call" },
		{ FRAME_KERNEL, "kernel function" },
	};

	put_markup(sink, "<text class=\"legend\" y=\"%zu\">", y);
	for (size_t i = 0; i < ARRAY_LENGTH(entries); i++) {
		if (kinds & KIND_BIT(entries[i].kind))
			put_markup(sink, "<tspan class=\"%c0\">■</tspan> %s\u2003", entries[i].kind,
				   entries[i].words);
	}
	sink_text(sink, "</text>\n");
}

void drawing_write(const struct drawing *drawing, struct sink *sink)
{
	const struct flame *flame = drawing->flame;
	size_t remarks = drawing->remarks->texts.count;
	uint32_t kinds = kinds_in(drawing);
	bool has_legend = kinds & (KIND_BIT(FRAME_SYSCALL) | KIND_BIT(FRAME_KERNEL));
	size_t top = HEADING_HEIGHT + (remarks + has_legend) * ROW_HEIGHT;
	size_t graph_height = 0;

	VECTOR_FOR_EACH(frame, &flame->frames)
		graph_height = larger(graph_height, ((size_t)frame->depth + 1) * ROW_HEIGHT);

	size_t height = top + graph_height + MARGIN;

	put_markup(
		sink,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\">\n<title>",
		DRAWING_WIDTH, height);
	put_text(sink, drawing->title);
	put_markup(sink,
		   "</title>\n<style><![CDATA[\n%s]]></style>\n"
		   "<rect id=\"paper\" width=\"100%%\" height=\"100%%\"/>\n"
		   "<svg id=\"heading\" x=\"1%%\" width=\"98%%\">\n",
		   embedded_find(flame_files, "flame.css")->bytes);
	put_line(sink, "title", 28, drawing->title);
	put_line(sink, "summary", HEADING_HEIGHT - MARGIN, drawing->summary);
	for (size_t i = 0; i < remarks; i++)
		put_line(sink, "remark", HEADING_HEIGHT - MARGIN + (i + 1) * ROW_HEIGHT,
			 drawing->remarks->texts.items[i]);
	if (has_legend)
		put_legend(sink, kinds, top - MARGIN);
	put_markup(sink, "</svg>\n<svg id=\"frames\" x=\"1%%\" y=\"%zu\" width=\"98%%\">\n", top);
	VECTOR_FOR_EACH(frame, &flame->frames) {
		if (frame->total)
			put_frame(drawing, frame, sink);
	}
	put_markup(sink, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
		   embedded_find(flame_files, "flame.js")->bytes);
}

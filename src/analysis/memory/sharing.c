#include "analysis/memory/sharing.h"

#define NOBODY 0
#define SEVERAL UINT32_MAX

enum {
	// One is the mark of a thread that sets data up, hands it over and takes the result.
	LEAST_CONFLICTS = 2,
	// Samples in a turn, on average. If every thread stays longer, they take the line in turns.
	LONGEST_STAY = 32,
	// A thread's touch is a stray if another of its own has this many times the samples.
	STRAY_RATIO = 20,
};

// Each is NOBODY, an actor plus 1, or SEVERAL.
struct byte_users {
	uint32_t toucher, writer;
};

static bool takes_part(const struct line_visitor *visitor)
{
	return visitor->conflicts >= LEAST_CONFLICTS;
}

// The turn in which the second thread of those that take part first came, or UINT64_MAX.
static uint64_t shared_since(const struct line_history *history)
{
	uint64_t first = UINT64_MAX, second = UINT64_MAX;

	for (uint32_t i = 0; i < history->visitor_count; i++) {
		uint64_t turn = history->visitors[i].first_turn;

		if (!takes_part(&history->visitors[i]))
			continue;
		second = smaller(second, larger(first, turn));
		first = smaller(first, turn);
	}
	return second;
}

struct trial {
	const struct line_history *history;
	uint64_t since; // earlier writes only set the data up
	bool has_writer, has_short_stays;
	struct byte_users users[LINE_SIZE_MAX];
};

static void add_user(uint32_t *users, uint32_t actor)
{
	*users = *users == NOBODY || *users == actor + 1 ? actor + 1 : SEVERAL;
}

static bool has_other(uint32_t users, uint32_t actor)
{
	return users != NOBODY && users != actor + 1;
}

static void claim_bytes(struct trial *trial, uint32_t actor, const struct line_touch *touch)
{
	struct byte_users *users = &trial->users[touch->bytes.offset];

	for (uint32_t i = 0; i < touch->bytes.size; i++) {
		add_user(&users[i].toucher, actor);
		if (touch->write_turn >= trial->since)
			add_user(&users[i].writer, actor);
	}
}

static void hear_visitor(struct trial *trial, const struct line_visitor *visitor)
{
	const struct line_touch *touch, *end = visitor->touches + visitor->touch_count;
	uint64_t samples = 0, most = 0;

	for (touch = visitor->touches; touch < end; touch++) {
		samples += line_touch_cost(trial->history, touch).samples;
		most = larger(most, line_touch_cost(trial->history, touch).samples);
		trial->has_writer |= touch->write_turn >= trial->since;
	}
	trial->has_short_stays |= samples <= visitor->turns * LONGEST_STAY;
	for (touch = visitor->touches; touch < end; touch++)
		if (line_touch_cost(trial->history, touch).samples * STRAY_RATIO > most)
			claim_bytes(trial, visitor->actor, touch);
}

static bool is_truly_shared(const struct trial *trial, uint32_t actor,
			    const struct line_touch *touch)
{
	const struct byte_users *users = &trial->users[touch->bytes.offset];

	for (uint32_t i = 0; i < touch->bytes.size; i++)
		if (has_other(users[i].writer, actor) ||
		    (touch->write_turn >= trial->since && has_other(users[i].toucher, actor)))
			return true;
	return false;
}

static void charge_visitor(const struct trial *trial, const struct line_visitor *visitor,
			   struct shared_line *line, shared_touches *touches)
{
	line->threads++;
	for (uint32_t i = 0; i < visitor->touch_count; i++) {
		const struct line_touch *touch = &visitor->touches[i];
		struct shared_touch shared = { &touch->bytes,
					       line_touch_cost(trial->history, touch),
					       visitor->actor,
					       is_truly_shared(trial, visitor->actor, touch) };

		if (!shared.cost.samples)
			continue;
		cost_add(&line->cost, shared.cost);
		cost_add(shared.is_true ? &line->true_cost : &line->false_cost, shared.cost);
		VECTOR_PUSH(touches, shared);
	}
}

bool sharing_judge(const struct line_history *history, struct shared_line *line,
		   shared_touches *touches)
{
	const struct line_visitor *visitor, *end = history->visitors + history->visitor_count;
	uint64_t since = shared_since(history);

	if (since == UINT64_MAX)
		return false;

	struct trial trial = { history, since };

	for (visitor = history->visitors; visitor < end; visitor++)
		if (takes_part(visitor))
			hear_visitor(&trial, visitor);
	if (!trial.has_writer || !trial.has_short_stays)
		return false;
	*line = (struct shared_line){ history };
	touches->count = 0;
	for (visitor = history->visitors; visitor < end; visitor++)
		if (takes_part(visitor))
			charge_visitor(&trial, visitor, line, touches);
	line->is_true = cost_compare(line->true_cost, line->false_cost) <= 0;
	return true;
}

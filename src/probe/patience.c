#include "probe/patience.h"

#include "probe/kernel.h"

enum {
	// Some seconds. A spinning thread may be what keeps the recorder off the CPU.
	SPINS_MAX = 1 << 22,
	// Each is about as long as `patience_ticks`.
	SPINS_WITHOUT_CLOCK = 1 << 17,
	SLEEPS_WITHOUT_CLOCK = 10,
};

bool recorder_is_held_up(void)
{
	return !home()->config.wait_when_full && SHARED_LOAD(home()->pool.control.is_held_up);
}

struct patience patience_begin(void)
{
	return (struct patience){ clock_ticks() };
}

void patience_pause(struct patience *patience, const uint32_t *word, uint32_t seen)
{
	kernel_ring_doorbell();
	++*(kernel_pause(word, seen) ? &patience->sleeps : &patience->spins);
}

static bool has_waited_long(const struct patience *patience)
{
	if (clock_is_recorders())
		return patience->spins > SPINS_WITHOUT_CLOCK ||
		       patience->sleeps > SLEEPS_WITHOUT_CLOCK;
	return (int64_t)(clock_ticks() - patience->start_ticks) >
	       (int64_t)home()->config.patience_ticks;
}

bool patience_is_over(const struct patience *patience)
{
	if (!recorder_alive() || recorder_is_held_up() || patience->spins > SPINS_MAX)
		return true;
	if (home()->config.wait_when_full || !has_waited_long(patience))
		return false;
	SHARED_STORE(home()->pool.control.is_held_up, 1);
	kernel_ring_doorbell();
	return true;
}

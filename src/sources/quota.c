#include "sources/quota.h"

bool quota_take(struct quota *quota, uint64_t now_ns)
{
	uint64_t repaid =
		quota->interval_ns ? (now_ns - quota->repaid_ns) / quota->interval_ns : quota->owed;

	if (repaid >= quota->owed) {
		quota->owed = 0;
		quota->repaid_ns = now_ns;
	} else {
		quota->owed -= repaid;
		quota->repaid_ns += repaid * quota->interval_ns;
	}
	if (quota->owed == quota->burst || quota->granted == quota->total) {
		quota->refused++;
		return false;
	}
	quota->owed++;
	quota->granted++;
	return true;
}

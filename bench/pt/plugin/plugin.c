// A QEMU plugin that writes the Intel PT which an execution would give, and what truly ran.
#include "plugin.h"

#include "run.h"

#define EXPORTED __attribute__((visibility("default")))

EXPORTED int qemu_plugin_version = 1;

EXPORTED int qemu_plugin_install(uint64_t plugin, const void *info, int count, char **arguments)
{
	run_begin(count, arguments);
	if (settings.kernel)
		trace_machine(plugin);
	else
		trace_process(plugin);
	return 0;
}

// Linked into a workload, this runs it under XRay's own flight recorder, which has no switch of
// its own. XRAY_FDR_OPTIONS sizes the buffers, and XRAY_OPTIONS names the log.
#include <stdlib.h>

// XRay's headers are C++ only.
int __xray_log_select_mode(const char *mode);
int __xray_log_init_mode(const char *mode, const char *options);
int __xray_patch(void);
int __xray_log_finalize(void);
int __xray_log_flushLog(void);

__attribute__((xray_never_instrument)) static void write_log(void)
{
	__xray_log_finalize();
	__xray_log_flushLog();
}

__attribute__((constructor, xray_never_instrument)) static void start_log(void)
{
	__xray_log_select_mode("xray-fdr");
	__xray_log_init_mode("xray-fdr", "");
	__xray_patch();
	atexit(write_log);
}

#include "view/http_library.h"

#include <dlfcn.h>

#define LIBRARY "libmicrohttpd.so.12"
#define LOAD(name) &&(mhd.name = dlsym(library, "MHD_" #name))

struct http_library mhd;

struct error *http_library_load(void)
{
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);

	if (library HTTP_FUNCTIONS(LOAD))
		return NULL;
	return error_remedy(error_new("cannot load the viewer's HTTP server: %s", dlerror()),
			    "install libmicrohttpd; Debian's package is libmicrohttpd12");
}

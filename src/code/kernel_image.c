#include "code/kernel_image.h"

#include <elf.h>

#include "base/memory.h"
#include "code/kernel_modules.h"

struct kernel_image {
	struct code_image image;
	struct kernel_sources sources;
	struct loaded_modules modules;
	struct kernel_symbols *built; // from a vmlinux, or NULL

	bool code_was_sought;
	struct kernel_code *code;
	struct error *code_fault; // why there is none
};

static struct kernel_image *kernel_of(struct code_image *image)
{
	return (struct kernel_image *)image;
}

static void add_symbol(struct code_image *image, const struct kernel_symbol *symbol, uint64_t shift,
		       const struct code_module *module)
{
	VECTOR_PUSH(&image->spans.symbols, (struct code_symbol){
						   .address = symbol->address + shift,
						   .size = symbol->stated_size ?: symbol->size,
						   .name = symbol->name,
						   .module = module,
						   .size_is_guessed = !symbol->stated_size,
						   .is_part = cold_name_stem(symbol->name) != 0,
					   });
}

static void add_listed(struct kernel_image *kernel)
{
	const struct kernel_listing *listing = &kernel->sources.listing;

	VECTOR_FOR_EACH(symbol, &listing->symbols->list) {
		const struct loaded_module *loaded = kernel->modules.listed.items[symbol->module];

		if (symbol->is_code && (loaded || (!symbol->module && !kernel->built)))
			add_symbol(&kernel->image, symbol, listing->shift,
				   loaded ? &loaded->module : &kernel->image.module);
	}
}

static void load(struct code_image *image)
{
	struct kernel_image *kernel = kernel_of(image);
	struct kernel_sources *sources = &kernel->sources;

	kernel_sources_find_listing(sources);
	kernel->built = kernel_sources_vmlinux_symbols(sources);
	loaded_modules_match(&kernel->modules, &sources->listing);
	if (kernel->built)
		VECTOR_FOR_EACH(symbol, &kernel->built->list)
			if (symbol->is_code)
				add_symbol(image, symbol, 0, &image->module);
	if (sources->listing.symbols)
		add_listed(kernel);
	loaded_modules_read_files(&kernel->modules, sources->roots, &image->spans);
	if (sources->build_id)
		image->module.build_id = code_image_text(image, "%s", sources->build_id);
}

static void deinit(struct code_image *image)
{
	struct kernel_image *kernel = kernel_of(image);

	kernel_code_cleanup(&kernel->code);
	kernel_symbols_cleanup(&kernel->built);
	error_free(kernel->code_fault);
	loaded_modules_deinit(&kernel->modules);
	kernel_sources_deinit(&kernel->sources);
}

static const struct kernel_region *region_at(const struct kernel_image *kernel, uint64_t address)
{
	const struct kernel_listing *listing = &kernel->sources.listing;

	return listing->symbols ? kernel_symbols_region(listing->symbols, address - listing->shift)
				: NULL;
}

// NULL for the kernel itself.
static struct loaded_module *loaded_at(const struct kernel_image *kernel, uint64_t address)
{
	const struct kernel_region *region = region_at(kernel, address);

	return (region ? kernel->modules.listed.items[region->module] : NULL)
		       ?: loaded_modules_find(&kernel->modules, address);
}

static const struct code_module *module_at(struct code_image *image, uint64_t address)
{
	const struct loaded_module *loaded = loaded_at(kernel_of(image), address);

	return loaded ? &loaded->module : &image->module;
}

static struct code_datum datum(struct code_image *image, uint64_t address)
{
	const struct kernel_image *kernel = kernel_of(image);
	const struct kernel_listing *listing = &kernel->sources.listing;
	const struct kernel_symbol *symbol =
		kernel->built ? kernel_symbols_variable(kernel->built, address) : NULL;
	const struct code_datum none = { address, address + 1, NULL, &image->module };

	if (symbol)
		return (struct code_datum){ symbol->address, symbol->address + symbol->size,
					    symbol->name, &image->module };
	if (listing->symbols)
		symbol = kernel_symbols_variable(listing->symbols, address - listing->shift);
	const struct loaded_module *loaded =
		symbol ? kernel->modules.listed.items[symbol->module] : NULL;

	if (!symbol || (!loaded && (symbol->module || kernel->built)))
		return none;
	uint64_t start = symbol->address + listing->shift;

	return (struct code_datum){ start, start + symbol->size, symbol->name,
				    loaded ? &loaded->module : &image->module };
}

// Samples need no code, so it is not opened until some is asked for.
static struct kernel_code *code_of(struct kernel_image *kernel)
{
	if (kernel->code_was_sought)
		return kernel->code;
	kernel->code_was_sought = true;
	kernel->code_fault = kernel_sources_open_code(&kernel->sources, &kernel->code);
	if (kernel->code && kernel_code_machine(kernel->code) != EM_X86_64) {
		kernel_code_destroy(TAKE(kernel->code));
		kernel->code_fault = error_new("the kernel is not x86-64 code");
	}
	return kernel->code;
}

// A kcore may hold another module than the one that ran at an address.
static size_t bytes_at(struct code_image *image, uint64_t address, size_t wanted,
		       const uint8_t **bytes)
{
	struct kernel_image *kernel = kernel_of(image);
	const struct kernel_region *region = region_at(kernel, address);

	if (!code_of(kernel) ||
	    (region && region->module && !kernel->modules.listed.items[region->module]))
		return 0;
	return kernel_code_at(kernel->code, address, wanted, bytes);
}

static const char *absence(struct code_image *image, uint64_t address)
{
	struct kernel_image *kernel = kernel_of(image);
	struct loaded_module *loaded = loaded_at(kernel, address);

	if (!code_of(kernel))
		return kernel->code_fault->message;
	if (!loaded)
		return "the kernel's code at the address was not saved";
	if (!loaded->absence)
		loaded->absence =
			xasprintf("the code of the module %s was not found", loaded->module.name);
	return loaded->absence;
}

static void tell_fault(const struct image_listener *listener, const char *effect,
		       const struct error *fault)
{
	image_listener_tell(listener, ABSENCE_OF_KERNEL, "vmlinux", "%s: %s%s%s", effect,
			    fault->message, fault->remedy ? "; " : "", fault->remedy ?: "");
}

static void tell_of_kernel(const struct kernel_image *kernel, const struct image_listener *listener)
{
	const struct kernel_sources *sources = &kernel->sources;
	bool has_names = kernel->built || sources->listing.symbols;

	if (kernel->code_fault)
		tell_fault(listener,
			   has_names ? "the kernel's code was not decoded"
				     : "the kernel has neither code nor names",
			   kernel->code_fault);
	else if (!has_names && sources->live_fault)
		tell_fault(listener, "the kernel's functions have no names", sources->live_fault);
	else if (!has_names)
		image_listener_tell(listener, ABSENCE_OF_KERNEL, "vmlinux",
				    "the kernel's functions have no names: no kallsyms or "
				    "vmlinux with symbols was found for it; name one with "
				    "--kallsyms or --vmlinux");
}

static void tell_of_vmlinux(const struct kernel_sources *sources,
			    const struct image_listener *listener)
{
	if (sources->vmlinux_is_unplaced)
		image_listener_tell(listener, ABSENCE_OF_KERNEL, "vmlinux",
				    "%s was taken to run at its own addresses, since the recording "
				    "does not say where KASLR put it",
				    sources->vmlinux_path);
	if (sources->vmlinux_is_unchecked)
		image_listener_tell(listener, ABSENCE_OF_KERNEL, "vmlinux",
				    "%s was used unchecked, for want of a build id",
				    sources->vmlinux_path);
	if (sources->code_is_as_built)
		image_listener_tell(
			listener, ABSENCE_OF_KERNEL, "vmlinux",
			"the kernel was decoded from %s, which lacks the changes that a "
			"kernel makes to its own code",
			sources->vmlinux_path);
}

static void tell_of_module(const struct loaded_module *loaded,
			   const struct image_listener *listener)
{
	const struct code_module *module = &loaded->module;

	if (!loaded->has_names)
		image_listener_tell(listener, ABSENCE_OF_MODULE, module->name,
				    "the functions of the module %s have no names: %s %s",
				    module->name,
				    module->path[0] == '/' ? module->path : "its file",
				    loaded->fault ?: "was not read");
	else if (loaded->absence)
		image_listener_tell(listener, ABSENCE_OF_CODE, module->name, "%s", loaded->absence);
	else if (loaded->is_unchecked)
		image_listener_tell(listener, ABSENCE_OF_BUILD_ID, module->name, USED_UNCHECKED,
				    module->path);
}

static void tell(struct code_image *image, const struct image_listener *listener)
{
	const struct kernel_image *kernel = kernel_of(image);
	CLEANUP(map_deinit) struct map used = { 0 };

	tell_of_kernel(kernel, listener);
	tell_of_vmlinux(&kernel->sources, listener);
	VECTOR_FOR_EACH(function, &image->functions)
		map_insert(&used, (uintptr_t)(*function)->module);
	VECTOR_FOR_EACH(loaded, &kernel->modules.list)
		if ((*loaded)->absence || map_find(&used, (uintptr_t) & (*loaded)->module))
			tell_of_module(*loaded, listener);
}

struct code_image *kernel_image_create(struct image_commons *commons)
{
	static const struct image_kind kind = {
		.load = load,
		.deinit = deinit,
		.tell = tell,
		.bytes = bytes_at,
		.absence = absence,
		.module_at = module_at,
		.datum = datum,
	};
	struct kernel_image *kernel = NEW(struct kernel_image);

	code_image_init(&kernel->image, &kind, commons,
			&(struct recorded_file){ KERNEL_OWN_MODULE });
	kernel->image.module.is_kernel = true;
	kernel->sources.roots = &commons->roots;
	return &kernel->image;
}

// A recording may be out of order, so these two must bear being called late.
void kernel_image_set(struct code_image *image, const struct recorded_kernel *recorded)
{
	if (!image->is_loaded)
		kernel_sources_record(&kernel_of(image)->sources, recorded);
}

void kernel_image_add_module(struct code_image *image, const struct recorded_file *file,
			     uint64_t start, uint64_t end)
{
	pthread_mutex_lock(&image->lock);
	loaded_modules_record(&kernel_of(image)->modules, file, start, end);
	pthread_mutex_unlock(&image->lock);
}

struct error *kernel_image_check(struct code_image *image)
{
	return kernel_sources_check(&kernel_of(image)->sources);
}

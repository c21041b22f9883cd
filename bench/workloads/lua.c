// lua [KEYS] runs a Lua script: computed gotos, deep calls, and 1000 errors that leave by longjmp.
// luaB_pcall and luaB_error are each entered exactly 1000 times.
#include <lua5.4/lauxlib.h>
#include <lua5.4/lualib.h>

#include "workload.h"

static const char script[] =
	"local keys, upper, errors = {}, {}, 0\n"
	"for i = 1, key_count do keys[i] = string.format('k%d', i * 7919 % 100003) end\n"
	"table.sort(keys)\n"
	"for _, key in ipairs(keys) do upper[key] = key:upper():gsub('K', 'x') end\n"
	"for i = 1, 1000 do if not pcall(error, 'x') then errors = errors + 1 end end\n"
	"return errors + #table.concat(keys)\n";

int main(int argc, char **argv)
{
	long start = now_ns();
	lua_State *lua = luaL_newstate();

	luaL_openlibs(lua);
	lua_pushinteger(lua, argc > 1 ? strtol(argv[1], NULL, 10) : 30000);
	lua_setglobal(lua, "key_count");
	if (luaL_dostring(lua, script))
		return 1;
	long result = lua_tointeger(lua, -1);
	lua_close(lua);
	return finish(result, start);
}

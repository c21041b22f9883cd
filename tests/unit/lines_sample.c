// Built with several forms of DWARF. Each function returns the line on which its name stands.
// clang-format off
int first(void);
int second(void) { return __LINE__; }
int first(void) { return __LINE__; }
#line 700 "elsewhere/generated.y"
int third(void) { return __LINE__; }

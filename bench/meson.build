# The tests use it too.
executable('pt_flow', 'pt_flow.c', dependencies: core_dep)

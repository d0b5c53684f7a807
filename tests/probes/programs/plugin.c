/* A library that stack_host loads once it is running. */
int plugin_calls_back(int (*function)(void)) { return function() + PLUGIN_BUILD; }

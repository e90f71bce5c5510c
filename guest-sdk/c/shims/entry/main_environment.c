/* Starts a main with a third parameter for the environment, the only form that keeps its name. */

extern char **environ;

int main_with_environment(int argc, char **argv, char **environment) __asm__("main");

int __main_argc_argv(int argc, char **argv) { return main_with_environment(argc, argv, environ); }

/* What main.c declares in other ways. */

int shared;

long negated(long number) { return number < 0 ? -number : 0; }
void count(int number, double factor) { shared += number * factor; }

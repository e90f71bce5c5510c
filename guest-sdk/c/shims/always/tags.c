/* The tags that `throw` and `longjmp` raise, which only assembly can define. Each carries a pointer. */

#ifdef __wasm64__
#define POINTER "i64"
#else
#define POINTER "i32"
#endif
#define TAG(name) __asm__(".globl " name "\n.tagtype " name " " POINTER "\n" name ":\n")

TAG("__cpp_exception");
TAG("__c_longjmp");

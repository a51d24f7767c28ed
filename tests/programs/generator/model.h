/* What a generated program calls. The model is not instrumented. It follows each stack's frames and scopes, allows a
 * throw, jump or switch only where the language defines it, and prints "enter PATH" and "end NAME HOW" for each call.
 */
#ifndef MODEL_H
#define MODEL_H

#include <setjmp.h>

enum Scope {
    FRAME,
    HANDLER,
    TRY,
    CATCH,
    CLEANUP,
    DESTRUCTOR,
    SETJMP,
    SIGSETJMP,
    BUILTIN_SETJMP
};

struct Error {
};
struct Refusal : Error {
};
enum Types {
    INT = 1,
    ERROR = 2,
    REFUSAL = 4,
    THREAD_EXIT = 8,
    ANYTHING = 15
};

using Function = void (*)();

void model_start(unsigned seed, void (*on_own_stack)(int), void (*on_alternate_stack)(int));

/* Every call uses fuel, and nothing happens without it, so programs end. */
void refuel();
bool happens(int percent);

/* These return a mark. leave() closes the marked scope and all that were left open inside it. */
int enter(const char *name);
int enter_scope(Scope scope, int caught_types = 0, void *jump_buffer = nullptr);
void leave(int mark);
void become(int mark, Scope scope); /* closes what is inside the marked scope, and changes its kind */

/* After a true or non-null answer the program must do what it asked about. */
bool may_throw(Types type);
bool may_rethrow();
void *may_jump(Scope target);

void raise_signal(bool alternate_stack);
void run_threads(int count, void *(*entry)(void *));
void exit_thread();
void resume_fiber(int slot, Function entry); /* starts it if the slot is free */
void yield_fiber();
void abandon_fiber(int slot);

template <Function action> struct Cleanup {
    const int mark;

    __attribute__((no_instrument_function)) ~Cleanup()
    {
        become(mark, DESTRUCTOR);
        if (happens(100))
            action();
        leave(mark);
    }
};

#endif

set osabi none
set prompt (gdb rank @RANK@) 
# A job answers once it has compiled its program.
set remotetimeout 86400
# So that leaving gdb ends the job, and gdb awaits no answer from it.
set remote query-attached-packet off
set remote multiprocess-feature-packet off
set remote kill-packet off
# Nothing but the rank itself can make a Wasm call.
set may-call-functions off
pipe skip -gfile */include/c++/* | cat > /dev/null

set confirm off

define starti
  pipe target remote @SOCKET@ | cat > /dev/null
end
document starti
Start the job, and stop the rank before its first instruction.
end

define run
  starti
  continue
end
document run
Start the job, with the arguments that wasmpi debug was given.
end

define start
  tbreak -qualified @MAIN@
  run
end
document start
Start the job, and stop the rank in its main program.
end

set confirm on

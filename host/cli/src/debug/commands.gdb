set osabi none
set prompt (gdb rank @RANK@) 
# A job answers once it has compiled its program.
set remotetimeout 86400
# Nothing but the rank itself can make a Wasm call.
set may-call-functions off
skip -gfile */include/c++/*

define starti
  target remote @SOCKET@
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
  tbreak -qualified main
  run
end
document start
Start the job, and stop the rank in its main program.
end

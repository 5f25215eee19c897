#!lua flags=allow-oom
-- In: {name, whether it is an output}. Out: the duty.

local duty = get(R .. 'duties', input[1]) or {input[1], input[2], false, 0, '', false}
if not duty[3] and not gone and is_worker() then
  duty[3] = me
  save_duty(duty)
end
return pack(duty)

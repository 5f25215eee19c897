#!lua flags=allow-oom
-- In: name, output. Out: the duty.

local duty = Duty.get(R .. 'duties', input.name)
  or {name = input.name, output = input.output, position = 0, mark = ''}
if not duty.owner and not gone and is_worker() then
  duty.owner = me
  save_duty(duty)
end
return Duty.pack(duty)

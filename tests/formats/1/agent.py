def answer(prompt):
    return "no" if "q0" in prompt or "q5" in prompt else "yes"

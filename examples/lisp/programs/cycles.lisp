; Cyclic garbage: rings that are kept for eight rounds and then dropped whole.
(define rounds (if size size 2000))
(define recent (make-vector 8))

(define grow (lambda (list length)
  (if (< 0 length) (grow (cons length list) (- length 1)) list)))

(define ring (lambda (last length)
  (set-cdr! last (grow last length))))

(define walk (lambda (place steps)
  (if (< 0 steps) (walk (cdr place) (- steps 1)) (car place))))

(define spin (lambda (round total)
  (if (< round rounds)
      (begin
        (vector-set! recent (remainder round 8) (ring (cons 0 ()) (+ 20 (remainder round 100))))
        (spin (+ round 1) (+ total (walk (vector-ref recent 0) 30))))
      total)))

(print (spin 0 0))
(print (gc))
